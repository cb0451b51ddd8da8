/* Robots that load the world over real sockets, and check what comes back.
 *
 * Each enters as a guest, then walks about, changes maps, looks around and whispers numbered
 * messages to its friends. By default a request goes out when an earlier one has arrived, so the
 * load is as much as the server can take and no more. With --rate they go out on a fixed schedule
 * whatever the answers do, and latency counts from the scheduled time, so a stall shows in full. */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "robot.h"

enum {
    WHISPERS_IN_FLIGHT = 2, /* To each friend. With one, nothing could be reordered. */
    MIN_ROBOTS = FRIENDS + 1,
    MAX_ROBOTS = 1000000,
    MAX_SECONDS = 1000000,
    MAX_RATE = 10000000,
    ENTERING_SECONDS = 10,
    POLL_MS = 10,
};

static struct {
    const char *address;
    size_t robot_count;
    double seconds;
    double rate;             /* Requests a second from all robots together, or 0. */
    double patience_seconds; /* For the stragglers at the end. */
    bool stroll;             /* Be company for a person, and not a load. */
} settings = {.robot_count = 1000, .seconds = 10, .patience_seconds = 10};

static trp_client *client;
static struct robot *robots;
static struct crowd crowd;
static volatile sig_atomic_t interrupted;

static void interrupt(int)
{
    interrupted = true;
}

static uint64_t ns_from_seconds(double seconds)
{
    return (uint64_t)(seconds * NS_PER_SECOND);
}

/* Returns whether all that is awaited came in time. */
static bool await_all(double seconds)
{
    uint64_t end_ns = now_ns() + ns_from_seconds(seconds);
    while (crowd.awaited > 0 && now_ns() < end_ns)
        trp_client_poll(client, POLL_MS);
    return crowd.awaited == 0;
}

static void enter_all(void)
{
    for (size_t i = 0; i < settings.robot_count; i++) {
        robot_enter(&robots[i], &crowd, client, settings.address);
        trp_client_poll(client, 0); /* The server gives a connection little time to log in. */
    }
    if (!await_all(ENTERING_SECONDS))
        fail("%" PRIu64 " robots were not let in within %d s", crowd.awaited, ENTERING_SECONDS);
}

/* Robot n whispers to robots n + 1 and n + 2. */
static void make_friends(void)
{
    for (size_t i = 0; i < settings.robot_count; i++)
        for (size_t f = 0; f < FRIENDS; f++) {
            struct robot *friend = &robots[(i + 1 + f) % settings.robot_count];
            friend->hears[f] = (struct conversation){.speaker = &robots[i], .listener = friend};
        }
}

static void play_flat_out(uint64_t end_ns)
{
    for (struct robot *robot = robots; robot < robots + settings.robot_count; robot++) {
        robot_explore(robot, now_ns());
        for (size_t i = 0; i < (size_t)FRIENDS * WHISPERS_IN_FLIGHT; i++)
            robot_whisper(&robot->hears[i % FRIENDS], now_ns());
    }
    crowd.asks_on_answer = true;
    while (now_ns() < end_ns && !interrupted)
        trp_client_poll(client, POLL_MS);
    crowd.asks_on_answer = false;
}

/* Every other request is a whisper, and the robots take turns. */
static void make_request(uint64_t number, uint64_t due_ns)
{
    uint64_t turn = number / 2, round = turn / settings.robot_count;
    struct robot *robot = &robots[turn % settings.robot_count];
    if (number % 2)
        robot_whisper(&robot->hears[round % FRIENDS], due_ns);
    else
        robot_explore(robot, due_ns);
}

/* A poll waits whole milliseconds, so this spins through the last one before a request. */
static void play_on_schedule(uint64_t start_ns, uint64_t end_ns)
{
    uint64_t made = 0, due_ns = start_ns;
    while (due_ns < end_ns && !interrupted) {
        uint64_t time_ns = now_ns();
        while (due_ns <= time_ns && due_ns < end_ns) {
            make_request(made++, due_ns);
            due_ns = start_ns + ns_from_seconds((double)made / settings.rate);
        }
        trp_client_poll(client, due_ns > time_ns ? (uint32_t)((due_ns - time_ns) / NS_PER_MS) : 0);
    }
}

/* Returns the seconds that it took, stragglers included. */
static double play(void)
{
    make_friends();
    crowd.sent = crowd.received = 0;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESETHAND},
              nullptr);
    fprintf(stderr, "%zu robots are playing. Ctrl-C ends that early.\n", settings.robot_count);

    uint64_t start_ns = now_ns(), end_ns = start_ns + ns_from_seconds(settings.seconds);
    if (settings.rate > 0)
        play_on_schedule(start_ns, end_ns);
    else
        play_flat_out(end_ns);
    if (!await_all(settings.patience_seconds))
        fail("%" PRIu64 " whispers or answers were lost: %g s after the end they had not come",
             crowd.awaited, settings.patience_seconds);
    return (double)(now_ns() - start_ns) / NS_PER_SECOND;
}

static void stroll(void)
{
    uint64_t end_ns = now_ns() + ns_from_seconds(settings.seconds);
    for (uint64_t time_ns = now_ns(); time_ns < end_ns; time_ns = now_ns()) {
        for (size_t i = 0; i < settings.robot_count; i++)
            robot_walk(&robots[i], time_ns);
        trp_client_poll(client, POLL_MS);
    }
}

static void print_round_trips(const char *name, const struct histogram *histogram)
{
    printf("%-8s %12" PRIu64 " %9.3f %9.3f %9.3f\n", name, histogram->count,
           (double)histogram_percentile(histogram, 50) / NS_PER_MS,
           (double)histogram_percentile(histogram, 99) / NS_PER_MS,
           (double)histogram_percentile(histogram, 99.9) / NS_PER_MS);
}

static void print_report(double seconds)
{
    printf("%zu robots for %.1f s: %.0f messages a second (%.0f sent, %.0f received)\n\n",
           settings.robot_count, seconds, (double)(crowd.sent + crowd.received) / seconds,
           (double)crowd.sent / seconds, (double)crowd.received / seconds);
    printf("%-8s %12s %9s %9s %9s\n", "", "round trips", "p50 ms", "p99 ms", "p99.9 ms");
    print_round_trips("Look", &crowd.looks);
    print_round_trips("Transfer", &crowd.transfers);
    print_round_trips("Whisper", &crowd.whispers);
    printf("\nNo whisper was lost, repeated or reordered.\n");
}

/* The command line */

[[noreturn]] static void exit_with_usage(FILE *output, int status)
{
    fputs("usage: robots ADDRESS [--robots 1000] [--seconds 10] [--patience 10]\n"
          "                      [--rate N | --stroll]\n"
          "With --rate they make N requests a second between them, whatever the answers do.\n"
          "With --stroll they only walk, and repeat what is whispered to them.\n",
          output);
    exit(status);
}

static double parse_number(const char *option, const char *text, double least, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (*end == '\0' && number >= least && number <= most)
        return number;
    fprintf(stderr, "robots: %s takes a number from %.10g to %.10g\n", option, least, most);
    exit_with_usage(stderr, 2);
}

static void parse_arguments(int count, char **arguments)
{
    static const struct option options[] = {
        {.name = "robots", .has_arg = required_argument, .val = 'r'},
        {.name = "seconds", .has_arg = required_argument, .val = 's'},
        {.name = "rate", .has_arg = required_argument, .val = 'n'},
        {.name = "patience", .has_arg = required_argument, .val = 'p'},
        {.name = "stroll", .val = 'w'},
        {.name = "help", .val = 'h'},
        {},
    };
    for (int option; (option = getopt_long(count, arguments, "h", options, nullptr)) != -1;) {
        if (option == 'r')
            settings.robot_count = (size_t)parse_number("--robots", optarg, MIN_ROBOTS, MAX_ROBOTS);
        else if (option == 's')
            settings.seconds = parse_number("--seconds", optarg, 0.01, MAX_SECONDS);
        else if (option == 'n')
            settings.rate = parse_number("--rate", optarg, 1, MAX_RATE);
        else if (option == 'p')
            settings.patience_seconds = parse_number("--patience", optarg, 0.01, MAX_SECONDS);
        else if (option == 'w')
            settings.stroll = true;
        else if (option == 'h')
            exit_with_usage(stdout, 0);
        else
            exit_with_usage(stderr, 2);
    }
    if (optind != count - 1 || (settings.stroll && settings.rate > 0))
        exit_with_usage(stderr, 2);
    settings.address = arguments[optind];
}

int main(int count, char **arguments)
{
    parse_arguments(count, arguments);
    trp_client_raise_descriptor_limit();

    trp_error error;
    if (trp_client_create(nullptr, &client, &error) != TRP_OK)
        fail("%s", error.text);
    robots_listen(client, settings.stroll);

    robots = calloc(settings.robot_count, sizeof *robots);
    if (!robots)
        fail("out of memory");
    enter_all();
    if (settings.stroll)
        stroll();
    else
        print_report(play());

    trp_client_destroy(client);
    free(robots);
    return 0;
}
