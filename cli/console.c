#include "console.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES_MAX = PATH_MAX + 64, /* The rest of a longer line is dropped. */
    BACKGROUND_PAUSE_US = 500000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static trp_node *served;

/* Returns false at the end of the input. It avoids stdio, whose lock would be held at exit. */
static bool read_byte(char *byte)
{
    for (;;) {
        ssize_t got = read(STDIN_FILENO, byte, 1);
        if (got >= 0)
            return got == 1;
        if (errno == EIO && isatty(STDIN_FILENO))
            usleep(BACKGROUND_PAUSE_US); /* Nothing says when a job comes to the foreground. */
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
}

static bool read_line(char line[LINE_BYTES_MAX])
{
    size_t length = 0;
    bool more;
    for (char byte; (more = read_byte(&byte)) && byte != '\n';)
        if (length < LINE_BYTES_MAX - 1)
            line[length++] = byte;
    while (length && isspace((unsigned char)line[length - 1]))
        length--;
    line[length] = '\0';
    return more || length;
}

/* The node's log gives the outcome. */
static void reload(const char *file)
{
    trp_reload_report report;
    pthread_mutex_lock(&lock);
    bool is_overloaded = served && trp_node_reload(served, file, &report) == TRP_OVERLOADED;
    pthread_mutex_unlock(&lock);
    if (is_overloaded) /* Without the lock, since the write may block and a stop takes the lock. */
        fprintf(stderr, "troupe: %s\n", report.error.text);
}

static void execute(char *line)
{
    static const char blanks[] = " \t";
    line += strspn(line, blanks);
    const char *command = strsep(&line, blanks);
    if (strcmp(command, "reload") == 0)
        reload(line ? line + strspn(line, blanks) : nullptr);
    else if (*command)
        fprintf(stderr, "troupe: unknown command \"%.80s\"; try reload [MODULE_FILE]\n", command);
}

static void *serve(void *unused)
{
    /* Reading the terminal from the background then fails, instead of stopping the process. */
    sigset_t terminal_input;
    sigemptyset(&terminal_input);
    sigaddset(&terminal_input, SIGTTIN);
    pthread_sigmask(SIG_BLOCK, &terminal_input, nullptr);

    for (char line[LINE_BYTES_MAX]; read_line(line);)
        execute(line);
    return unused;
}

void console_reserve(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

void console_open(trp_node *node)
{
    served = node;
    pthread_t thread;
    if (pthread_create(&thread, nullptr, serve, nullptr) == 0)
        pthread_detach(thread);
    else
        fputs("troupe: cannot start the console's thread\n", stderr);
}

void console_close(void)
{
    pthread_mutex_lock(&lock);
    served = nullptr;
    pthread_mutex_unlock(&lock);
}
