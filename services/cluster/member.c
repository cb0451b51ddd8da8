/* Another node: dialling it, and the beginning and end of each contact. */
#include <stdio.h>

#include "services/cluster/links.h"

constexpr uint64_t FIRST_BACK_OFF_NS = 20 * NS_PER_MS;
constexpr uint64_t LONGEST_BACK_OFF_NS = NS_PER_SECOND;

enum {
    RESOLVER_THREADS = 2
};

static void set_trouble(struct member *member, const char *reason)
{
    pthread_mutex_lock(&member->cluster->lock);
    snprintf(member->report.trouble, sizeof member->report.trouble, "%s", reason);
    pthread_mutex_unlock(&member->cluster->lock);
}

/* Dialling */

/* The pause is partly random, so that nodes that lost each other together do not return so. */
void trp__member_seek(struct member *member)
{
    if (timer_armed(&member->redial) || member->report.state == MEMBER_ABSENT ||
        member->report.state == MEMBER_SELF)
        return;
    uint32_t half_ns = (uint32_t)(member->back_off_ns / 2);
    timer_after(&member->cluster->timers, &member->redial,
                half_ns + arc4random_uniform(half_ns + 1));
    member->back_off_ns = MIN(MAX(2 * member->back_off_ns, FIRST_BACK_OFF_NS), LONGEST_BACK_OFF_NS);
}

void trp__member_missed(struct member *member, trp_log_level level, const char *reason)
{
    member->dialling = nullptr;
    if (member->bond || member->cluster->leaving)
        return;
    if (reason) {
        char subject[REASON_BYTES + MEMBER_ADDRESS_BYTES];
        snprintf(subject, sizeof subject, "no link to node %s at %s", member->report.seat.name,
                 member->report.seat.address);
        set_trouble(member, reason);
        trp__cluster_complain(member->cluster, &member->complaints, level, subject, reason);
    }
    trp__member_seek(member);
}

/* A node whose port is 0 cannot be dialled. It dials this one, and says where it is. */
static void dial_found(struct note *note)
{
    struct member *member = container_of(note, struct member, looked_up);
    member->resolving = false;
    if (strcmp(member->sought, member->report.seat.address) != 0) {
        trp__member_seek(member);
        return;
    }
    if (member->found.size)
        member->endpoint = member->found;
    if (member->bond || member->dialling || member->cluster->leaving)
        return;
    int fd;
    if (member->found.size && !trp__endpoint_port(&member->found))
        trp__member_missed(member, TRP_INFO, nullptr);
    else if (member->found.size &&
             trp__endpoint_connect(&member->found, &fd, &member->lookup_error) == TRP_OK)
        member->dialling = trp__connection_dial(member, fd);
    else
        trp__member_missed(member, TRP_WARNING, member->lookup_error.text);
}

static void look_up(struct pool_work *work, bool closing)
{
    struct member *member = container_of(work, struct member, lookup);
    if (closing ||
        trp__address_resolve(member->sought, &member->found, &member->lookup_error) != TRP_OK)
        member->found.size = 0;
}

static void report_lookup(struct pool_work *work)
{
    struct member *member = container_of(work, struct member, lookup);
    trp__cluster_post(member->cluster, &member->looked_up);
}

/* A name is resolved afresh each time, since a node may come back elsewhere, and on another thread,
 * since a slow name server must not hold up heartbeats. */
static void redial(struct timer *timer)
{
    struct member *member = container_of(timer, struct member, redial);
    struct cluster *cluster = member->cluster;
    if (member->resolving || cluster->leaving)
        return;
    memcpy(member->sought, member->report.seat.address, sizeof member->sought);
    if (trp__address_is_numeric(member->sought)) {
        look_up(&member->lookup, false);
        dial_found(&member->looked_up);
        return;
    }
    if (!cluster->resolver)
        cluster->resolver = trp__pool_open("troupe-resolve", RESOLVER_THREADS, cluster->size);
    member->resolving = trp__pool_submit(cluster->resolver, &member->lookup);
    if (!member->resolving)
        trp__member_seek(member);
}

void trp__member_init(struct member *member, struct cluster *cluster, uint32_t node)
{
    *member = (struct member){
        .cluster = cluster,
        .node = node,
        .lookup = {.run = look_up, .done = report_lookup},
        .looked_up.read = dial_found,
    };
    timer_init(&member->redial, redial);
}

void trp__member_seat(struct member *member, const struct seat *seat)
{
    struct cluster *cluster = member->cluster;
    bool is_self = member->node == cluster->self;
    timer_cancel(&member->redial);
    member->endpoint.size = 0;
    member->back_off_ns = 0;
    member->complaints = (struct complaints){};
    pthread_mutex_lock(&cluster->lock);
    member->report = (struct member_report){
        .seat = seat ? *seat : (struct seat){},
        .state = !seat     ? MEMBER_ABSENT
                 : is_self ? MEMBER_SELF
                           : MEMBER_UNREACHABLE,
        .workers = is_self ? cluster->plan->config.workers : 0,
        .since_ns = trp__io_now_ns(),
    };
    pthread_mutex_unlock(&cluster->lock);
}

/* Contacts */

/* The host hears first, so whoever sees the report finds the workers told. */
static void change_contact(struct member *member, struct bond *bond, const char *trouble)
{
    struct cluster *cluster = member->cluster;
    struct member_report *report = &member->report;
    member->bond = bond;
    trp__host_set_contact(cluster->host, member->node, bond ? &bond->contact : nullptr);

    pthread_mutex_lock(&cluster->lock);
    cluster->far_workers -= report->workers;
    report->workers = bond ? bond->contact.worker_count : 0;
    cluster->far_workers += report->workers;
    cluster->contact_count += bond ? 1 : -1;
    report->state = bond ? MEMBER_IN_CONTACT : MEMBER_UNREACHABLE;
    report->contacts += bond != nullptr;
    report->since_ns = trp__io_now_ns();
    snprintf(report->trouble, sizeof report->trouble, "%s", trouble);
    pthread_cond_broadcast(&cluster->contact_begun);
    pthread_mutex_unlock(&cluster->lock);
}

void trp__member_begin_contact(struct member *member, struct connection *control, struct bond *bond)
{
    struct cluster *cluster = member->cluster;
    if (member->dialling == control)
        member->dialling = nullptr;
    member->control = control;
    member->complaints.last_hash = 0;
    bond->contact.number = ++cluster->last_contact_number;
    change_contact(member, bond, "");
    trp__log(cluster->log, TRP_INFO, "in contact with node %s", member->report.seat.name);
}

void trp__member_end_contact(struct member *member, trp_log_level level, const char *reason)
{
    struct bond *bond = member->bond;
    /* A contact that fails as soon as it is made counts as one more failed attempt. */
    if (trp__io_now_ns() - member->report.since_ns > LONGEST_BACK_OFF_NS)
        member->back_off_ns = 0;
    member->control = nullptr;
    change_contact(member, nullptr, reason);
    trp__log(member->cluster->log, level, "lost contact with node %s: %s", member->report.seat.name,
             reason);
    bond_release(bond);
    trp__member_seek(member);
}

static void end_failed(struct note *note)
{
    struct bond *bond = container_of(note, struct bond, failure);
    struct member *member = &bond->cluster->members[bond->contact.node];
    if (member->bond == bond && member->control)
        trp__connection_close(member->control, FAREWELL_FAULT, "%s", bond->reason);
    bond_release(bond);
}

void trp__bond_fail(struct bond *bond, const char *format, ...)
{
    if (atomic_exchange(&bond->failed, true))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(bond->reason, sizeof bond->reason, format, arguments);
    va_end(arguments);
    bond->failure.read = end_failed;
    trp__cluster_post(bond->cluster, &bond_share(bond)->failure);
}
