#include "harness/machine.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness/harness.h"

static int cores[CPU_SETSIZE];
static uint32_t core_count;

int bench_require(int result, const char *what)
{
    if (result < 0)
        err(BENCH_EXIT_FAILED, "%s", what);
    return result;
}

/* For the calls that return their error number. */
static void require_zero(int error, const char *what)
{
    errno = error;
    bench_require(-error, what);
}

double bench_now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void bench_sleep_s(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = nullptr;
    require_zero(posix_memalign(&memory, getpagesize(), count * size), "posix_memalign");
    return memset(memory, 0, count * size);
}

double bench_resident_bytes(void)
{
    char text[128] = "";
    int statm = bench_require(open("/proc/self/statm", O_RDONLY | O_CLOEXEC), "/proc/self/statm");
    bench_require((int)read(statm, text, sizeof text - 1), "/proc/self/statm");
    close(statm);
    const char *second_field = strchrnul(text, ' ');
    return strtod(second_field, nullptr) * getpagesize();
}

static void find_cores(void)
{
    cpu_set_t allowed;
    bench_require(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cores[core_count++] = cpu;
}

void bench_pin(uint32_t core)
{
    static pthread_once_t found = PTHREAD_ONCE_INIT;
    pthread_once(&found, find_cores);

    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cores[core % core_count], &only);
    bench_require(sched_setaffinity(0, sizeof only, &only), "sched_setaffinity");
}

pthread_t bench_thread_start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    require_zero(pthread_create(&thread, nullptr, function, argument), "pthread_create");
    return thread;
}

pid_t bench_fork(void)
{
    fflush(nullptr);
    pid_t child = bench_require(fork(), "fork");
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

FILE *bench_spawn(const char *const *argv, pid_t *child)
{
    int ends[2];
    bench_require(pipe2(ends, O_CLOEXEC), "pipe");
    *child = bench_fork();
    if (*child == 0) {
        bench_require(dup2(ends[1], STDOUT_FILENO), "dup2");
        bench_require(execv(argv[0], (char *const *)argv), argv[0]);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    bench_require(output ? 0 : -1, "fdopen");
    return output;
}

bool bench_await(pid_t child)
{
    int status;
    bench_require(waitpid(child, &status, 0), "waitpid");
    return status == 0;
}

char *bench_folder_make(void)
{
    char *path;
    bench_require(asprintf(&path, "%s/troupe-bench-XXXXXX", getenv("TMPDIR") ?: "/var/tmp"),
                  "asprintf");
    bench_require(mkdtemp(path) ? 0 : -1, path);
    return path;
}

static int remove_one(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void bench_folder_remove(char *path)
{
    bench_require(nftw(path, remove_one, 1, FTW_DEPTH | FTW_PHYS), path);
    free(path);
}

/* The socket stays open. Since it does not listen, another with SO_REUSEADDR may. */
uint16_t bench_port_reserve(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = bench_require(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    bench_require(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), "setsockopt");
    bench_require(bind(fd, (struct sockaddr *)&address, sizeof address), "bind");
    bench_require(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                  "getsockname");
    return ntohs(address.sin_port);
}

void bench_make_secret(char *text, size_t size)
{
    for (size_t i = 0; i + 1 < size; i++)
        text[i] = (char)('a' + arc4random_uniform('z' - 'a' + 1));
    text[size - 1] = '\0';
}
