/* doomed WAY [handled]: runs the faulty module until it dies. With `handled`, the program has a
 * handler of its own, which mends a fault of the main thread's and exits on any other. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <troupe/node.h>

enum {
    EXIT_HANDLED = 42,
    PATIENCE_SECONDS = 60,
};

static char *lazy_page;

static void mend_or_exit(int number, siginfo_t *info, void *context)
{
    if (info->si_addr != lazy_page)
        _exit(info->si_code == SEGV_ACCERR ? EXIT_HANDLED : EXIT_FAILURE);
    mprotect(lazy_page, 1, PROT_READ | PROT_WRITE);
}

static void start(const char *scene, trp_node **node)
{
    char text[4096];
    snprintf(text, sizeof text, "{workers: 1, modules: ['%s'], scenes: {%s: {type: Range}}}",
             MODULE, scene);
    trp_error error;
    if (trp_node_start(&(trp_node_options){.text = text}, node, &error) != TRP_OK) {
        fprintf(stderr, "%s\n", error.text);
        _exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){});
    alarm(PATIENCE_SECONDS);
    lazy_page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool handled = argc > 2;
    if (handled)
        sigaction(SIGSEGV,
                  &(struct sigaction){.sa_sigaction = mend_or_exit, .sa_flags = SA_SIGINFO},
                  nullptr);

    /* Reports must go on while any node is left. */
    trp_node *stays, *goes, *fails;
    start("harmless", &stays);
    start("harmless", &goes);
    trp_node_stop(goes);
    if (handled)
        *(volatile char *)lazy_page = 1;
    start(argv[1], &fails);
    for (;;)
        pause();
}
