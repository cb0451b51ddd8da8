/* The cluster's thread, from the node's start to its stop. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/codec.h"
#include "runtime/errand.h"
#include "scheduler/thread.h"
#include "services/cluster/links.h"

constexpr uint64_t COMPLAINT_GAP_NS = NS_PER_SECOND;
constexpr uint64_t SAME_COMPLAINT_GAP_NS = 30 * NS_PER_SECOND;

enum {
    RING_ENTRIES = 64,
    RECEIVE_BUFFERS = 64,
};

void trp__cluster_complain(struct cluster *cluster, struct complaints *complaints,
                           trp_log_level level, const char *subject, const char *reason)
{
    uint64_t now_ns = trp__io_now_ns(), hash = XXH3_64bits(reason, strlen(reason));
    uint64_t gap_ns = hash == complaints->last_hash ? SAME_COMPLAINT_GAP_NS : COMPLAINT_GAP_NS;
    if (complaints->last_ns && now_ns - complaints->last_ns < gap_ns)
        return;
    *complaints = (struct complaints){now_ns, hash};
    trp__log(cluster->log, level, "%s: %s", subject, reason);
}

struct stream *trp__cluster_stream(const struct cluster *cluster, struct io *io, int fd,
                                   const struct seat *dialled, const struct stream_events *events,
                                   void *context)
{
    struct stream *stream = trp__stream_open(io, fd, events, context);
    struct layer_options layers = {
        .tls =
            (dialled ? dialled->encrypted : cluster->encrypted) ? cluster->plan->link_tls : nullptr,
        .tls_server_name = dialled ? "troupe" : nullptr,
    };
    trp__stream_add_layers(stream, &layers);
    return stream;
}

/* The thread */

void trp__cluster_post(struct cluster *cluster, struct note *note)
{
    struct poller *poller = trp__io_poller(cluster->io);
    trp__mailbox_push(&cluster->notes, &note->entry);
    poller->wake(poller);
}

static void read_notes(struct cluster *cluster)
{
    for (ck_stack_entry_t *next = trp__mailbox_take(&cluster->notes); next;) {
        struct note *note = container_of(next, struct note, entry);
        next = next->next;
        note->read(note);
    }
}

static void tick(struct timer *timer)
{
    struct cluster *cluster = container_of(timer, struct cluster, tick);
    trp__connections_tick(cluster);
    timer_after(&cluster->timers, timer,
                ns_from_ms(cluster->config->timeout_ms) / TICKS_PER_TIMEOUT);
}

static void step(struct cluster *cluster)
{
    struct poller *poller = trp__io_poller(cluster->io);
    uint64_t now_ns = trp__io_now_ns();
    trp__timers_admit(&cluster->timers, now_ns);
    uint64_t next_ns = trp__timers_next_ns(&cluster->timers);
    poller->poll(poller, next_ns - MIN(next_ns, now_ns));
    read_notes(cluster);
    for (now_ns = trp__io_now_ns(); trp__timers_advance(&cluster->timers, now_ns);)
        continue;
    trp__connections_free_closed(cluster);
}

static void cannot_accept(void *context, int error)
{
    struct cluster *cluster = context;
    trp__cluster_complain(cluster, &cluster->about_strangers, TRP_WARNING, "cannot accept a link",
                          strerror(error));
}

/* The lanes stay until the others have had the farewell, or they would report a failure. */
static void serve(struct cluster *cluster)
{
    struct listener *listener =
        trp__listener_open(cluster->io, cluster->listening_fd, trp__connection_accept, cluster);
    trp__listener_on_failure(listener, cannot_accept);
    trp__timers_init(&cluster->timers, trp__io_now_ns());
    tick(&cluster->tick);
    for (uint32_t node = 0; node < cluster->size; node++)
        trp__member_seek(&cluster->members[node]);
    while (!cluster->leaving)
        step(cluster);

    trp__listener_close(listener);
    trp__connections_close_all(cluster);
    while (trp__io_stream_count(cluster->io))
        step(cluster);
    for (uint32_t node = 0; node < cluster->size; node++)
        if (cluster->members[node].bond)
            trp__member_end_contact(&cluster->members[node], TRP_DEBUG, "this node is stopping");
    if (cluster->resolver)
        trp__pool_close(cluster->resolver);
    trp__connections_free_closed(cluster);
}

static void *run(void *argument)
{
    struct cluster *cluster = argument;
    struct io_options options = {.kind = cluster->plan->config.io,
                                 .ring_entries = RING_ENTRIES,
                                 .buffer_count = RECEIVE_BUFFERS};
    bool has_io = trp__io_create(&options, &cluster->io, &cluster->start_error) == TRP_OK;
    pthread_barrier_wait(&cluster->meeting);
    if (!has_io)
        return nullptr;
    serve(cluster);
    /* Between these two, the workers let go of their contacts, and so of this thread. */
    pthread_barrier_wait(&cluster->meeting);
    pthread_barrier_wait(&cluster->meeting);
    read_notes(cluster);
    trp__io_destroy(cluster->io);
    return nullptr;
}

static void leave(struct note *note)
{
    container_of(note, struct cluster, leave)->leaving = true;
}

struct reshuffle {
    struct note note;
    struct cluster *cluster;
    struct seat *seats;
    struct roster *roster;
};

static void reshuffle(struct note *note)
{
    struct reshuffle *news = container_of(note, struct reshuffle, note);
    struct cluster *cluster = news->cluster;
    for (uint32_t node = 0; node < cluster->size; node++) {
        struct member *member = &cluster->members[node];
        const struct seat *seat = &news->seats[node];
        if (seat->first_place == member->report.seat.first_place)
            continue;
        trp__connections_close_with(member, "it has left the cluster");
        if (member->report.state != MEMBER_ABSENT)
            trp__log(cluster->log, TRP_INFO, "node %s has left the cluster",
                     member->report.seat.name);
        trp__member_seat(member, seat->first_place ? seat : nullptr);
        trp__member_seek(member);
    }
    trp__host_set_roster(cluster->host, news->roster);
    trp__roster_release(news->roster);
    free(news->seats);
    free(news);
}

void trp__cluster_follow(struct cluster *cluster, struct seat *seats, struct roster *roster)
{
    struct reshuffle *news = must(malloc(sizeof *news));
    *news = (struct reshuffle){{.read = reshuffle}, cluster, seats, roster};
    trp__cluster_post(cluster, &news->note);
}

/* For the node */

static void *allocate_lines(size_t size)
{
    return memset(must(aligned_alloc(CACHE_LINE, size)), 0, size);
}

/* Of a node in the file. */
static struct seat seat_of(const struct cluster *cluster, uint32_t node)
{
    const struct member_config *member = &cluster->config->nodes[node];
    const char *address = member_address(member), *port = strrchr(address, ':');
    struct seat seat = {.encrypted = trp__member_encrypts(cluster->config, node)};
    snprintf(seat.name, sizeof seat.name, "%s", member->name);
    bool is_chosen_here = node == cluster->config->self && strtoul(port + 1, nullptr, 10) == 0;
    snprintf(seat.address, sizeof seat.address, "%.*s%s", (int)(port - address), address,
             is_chosen_here ? strrchr(cluster->address, ':') : port);
    return seat;
}

struct seat trp__cluster_own_seat(const struct cluster *cluster)
{
    return seat_of(cluster, cluster->config->self);
}

trp_status trp__cluster_open(const struct plan *plan, struct log *log, struct cluster **opened,
                             trp_error *error)
{
    const struct cluster_config *config = &plan->config.cluster;
    struct cluster *cluster = allocate_lines(sizeof *cluster);
    trp_status status = trp__address_listen(config->nodes[config->self].listen.value,
                                            &cluster->listening_fd, cluster->address, error);
    if (status != TRP_OK) {
        free(cluster);
        return status;
    }
    cluster->carrier = trp__lane_carrier;
    cluster->plan = plan;
    cluster->config = config;
    cluster->size = plan->roster ? config->node_count : SEAT_COUNT;
    cluster->self = plan->roster ? config->self : NO_NODE;
    cluster->name = config->nodes[config->self].name;
    cluster->encrypted = trp__member_encrypts(config, config->self);
    cluster->log = log;
    cluster->leave.read = leave;
    pthread_mutex_init(&cluster->lock, nullptr);
    pthread_cond_init(&cluster->contact_begun, nullptr);
    pthread_barrier_init(&cluster->meeting, nullptr, 2);
    list_init(&cluster->strangers);
    list_init(&cluster->connections);
    list_init(&cluster->closed);
    timer_init(&cluster->tick, tick);
    cluster->shares = allocate_lines(plan->config.workers * sizeof *cluster->shares);
    cluster->members = must(calloc(cluster->size, sizeof *cluster->members));
    for (uint32_t node = 0; node < cluster->size; node++) {
        trp__member_init(&cluster->members[node], cluster, node);
        if (plan->roster) {
            struct seat seat = seat_of(cluster, node);
            trp__member_seat(&cluster->members[node], &seat);
        }
    }
    trp__cluster_announce(cluster, plan->code.registry);
    *opened = cluster;
    return TRP_OK;
}

struct carrier *trp__cluster_carrier(struct cluster *cluster)
{
    return &cluster->carrier;
}

void trp__cluster_use_io(struct cluster *cluster, uint32_t worker, struct io *io)
{
    cluster->shares[worker].io = io;
    list_init(&cluster->shares[worker].all_lanes);
}

trp_status trp__cluster_start(struct cluster *cluster, struct host *host, trp_error *error)
{
    trp__log(cluster->log, TRP_INFO, "node %s takes %slinks on %s", cluster->name,
             cluster->encrypted ? "encrypted " : "", cluster->address);
    cluster->host = host;
    cluster->self = host->options.node;
    cluster->thread = trp__thread_start("troupe-cluster", ANY_CPU, run, cluster);
    pthread_barrier_wait(&cluster->meeting);
    if (cluster->io)
        return TRP_OK;
    pthread_join(cluster->thread, nullptr);
    *error = cluster->start_error;
    return TRP_FAILED;
}

void trp__cluster_await_all(struct cluster *cluster, uint32_t timeout_ms)
{
    uint64_t end_ns = trp__io_now_ns() + ns_from_ms(timeout_ms);
    struct timespec end = {(time_t)(end_ns / NS_PER_SECOND), (long)(end_ns % NS_PER_SECOND)};
    trp__log(cluster->log, TRP_INFO, "start handlers wait up to %u ms for the other nodes",
             timeout_ms);
    pthread_mutex_lock(&cluster->lock);
    while (cluster->contact_count + 1 < cluster->config->node_count &&
           pthread_cond_clockwait(&cluster->contact_begun, &cluster->lock, CLOCK_MONOTONIC, &end) !=
               ETIMEDOUT)
        continue;
    pthread_mutex_unlock(&cluster->lock);
    for (uint32_t node = 0; node < cluster->config->node_count; node++)
        if (trp__cluster_report(cluster, node).state == MEMBER_UNREACHABLE)
            trp__log(cluster->log, TRP_WARNING, "starting without node %s",
                     cluster->config->nodes[node].name);
}

static trp_status catch_up(void *, void *)
{
    return TRP_OK;
}

void trp__cluster_stop(struct cluster *cluster)
{
    if (!cluster->io)
        return;
    trp__lanes_flush(cluster);
    trp__cluster_post(cluster, &cluster->leave);
    pthread_barrier_wait(&cluster->meeting);
    trp__host_run_on_each(cluster->host, catch_up, nullptr);
    pthread_barrier_wait(&cluster->meeting);
    pthread_join(cluster->thread, nullptr);
}

void trp__cluster_free(struct cluster *cluster)
{
    if (!cluster)
        return;
    close(cluster->listening_fd);
    for (uint32_t i = 0; i < cluster->plan->config.workers; i++)
        trp__codec_destroy(cluster->shares[i].codec);
    trp__hello_free_messages(cluster);
    pthread_barrier_destroy(&cluster->meeting);
    pthread_cond_destroy(&cluster->contact_begun);
    pthread_mutex_destroy(&cluster->lock);
    free(cluster->members);
    free(cluster->shares);
    free(cluster);
}

const char *trp__cluster_address(const struct cluster *cluster)
{
    return cluster->address;
}

struct member_report trp__cluster_report(struct cluster *cluster, uint32_t node)
{
    pthread_mutex_lock(&cluster->lock);
    struct member_report report = cluster->members[node].report;
    pthread_mutex_unlock(&cluster->lock);
    return report;
}

const char *trp__member_state_text(enum member_state state)
{
    static const char *const texts[] = {
        [MEMBER_ABSENT] = "absent",
        [MEMBER_UNREACHABLE] = "unreachable",
        [MEMBER_IN_CONTACT] = "in contact",
        [MEMBER_SELF] = "self",
    };
    return texts[state];
}
