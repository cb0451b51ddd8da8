/* The clock, cores, memory and processes. A call here that the system refuses ends the program. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* Far enough apart that the prefetcher does not couple two lines. */
#define BENCH_OWN_LINE __attribute__((aligned(128)))

/* Unless `result` is at least 0, reports errno and exits. Returns `result`. */
int bench_require(int result, const char *what);

double bench_now_s(void);
void bench_sleep_s(double seconds);

/* Zeroed and aligned to a page. Release it with free. */
void *bench_allocate(size_t count, size_t size);
double bench_resident_bytes(void);

/* Pins the calling thread, and whatever it goes on to start, to one of the cores that the process
 * had at first. The index wraps round. */
void bench_pin(uint32_t core);
pthread_t bench_thread_start(void *(*function)(void *), void *argument);

/* The child does not outlive the calling thread. */
pid_t bench_fork(void);
/* Runs a program, and returns its standard output for the caller to close. */
FILE *bench_spawn(const char *const *argv, pid_t *child);
/* Whether the child exited with 0. */
bool bench_await(pid_t child);

/* A port on loopback that stays free for this process and its children to listen on. */
uint16_t bench_port_reserve(void);
/* Fills `text` with random letters. */
void bench_make_secret(char *text, size_t size);

/* A new folder in $TMPDIR or else /var/tmp, which unlike /tmp is seldom in memory. The second
 * removes it with its files, and frees the path. */
char *bench_folder_make(void);
void bench_folder_remove(char *path);
