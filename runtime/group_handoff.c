#include "runtime/group_handoff.h"

#include "runtime/backlog.h"
#include "runtime/call.h"
#include "runtime/root.h"

struct group_mark {
    uint64_t place, serial;
};

/* The old place */

/* A delivery to a group's members can span turns, so a letter may be ahead of its worker's mark. */
static void keep_mail_before_marks(struct runtime *runtime, const struct entity *actor)
{
    for (struct letter *letter = trp__backlog_first(actor); letter; letter = letter->next) {
        const struct peer *peer = post_peer(&runtime->worker.post, letter->envelope.from.place);
        if (!peer || letter->envelope.call <= peer->group_mark)
            letter->envelope.flags &= (uint16_t)~MAIL_TO_GROUP;
    }
}

static void write_mark(Troupe__Commit *commit, const struct peer *peer)
{
    Troupe__Commit__append_group_marks(
        commit, &(Troupe__GroupMark){.place = peer->place, .serial = peer->group_mark});
}

static void write_marks(struct runtime *runtime, Troupe__Commit *commit)
{
    const struct post *post = &runtime->worker.post;
    Troupe__Commit__clear_group_marks(commit);
    commit->mark_serial = ++runtime->serial;
    for (uint32_t i = 0; i < post->peer_count; i++)
        write_mark(commit, &post->peers[i]);
    for (const struct peer *peer = nullptr; (peer = trp__post_next_far(post, peer));)
        write_mark(commit, peer);
}

/* The round before the marks brings all that was sent before the copy joined. The round after them
 * shows that nothing from before their instant was lost on its way. Both need unchanged contacts.
 */
trp_status trp__group_marks_take(struct runtime *runtime, struct entity *actor,
                                 Troupe__Commit *commit)
{
    for (;;) {
        uint64_t contact_serial = runtime->contact_serial;
        TRP_TRY(trp__routes_settle(runtime, actor->handle, ROUND_WIDE));
        if (runtime->contact_serial != contact_serial)
            continue;
        write_marks(runtime, commit);
        keep_mail_before_marks(runtime, actor);
        if (runtime->contacts)
            TRP_TRY(trp__round_wait(runtime, ROUND_WIDE));
        if (runtime->contact_serial == contact_serial)
            return TRP_OK;
    }
}

/* A sending worker */

/* If its contact with the old place began after the marks, all that it has sent there is later than
 * they are. Otherwise only what it sends from now on is certain to be. */
static trp_status get_group_mark(trp_root *, const Troupe__GetGroupMark *request,
                                 Troupe__LateGroupMark *mark)
{
    const struct runtime *runtime = runtime_here();
    const struct greeting *greeting = trp__greeting_find(runtime, request->old_place);
    mark->serial = greeting && greeting->remote_serial > request->mark_serial
                       ? greeting->local_serial
                       : runtime->serial;
    return TRP_OK;
}
TRP_HANDLER(trp_root, Troupe__GetGroupMark, get_group_mark);

/* The new place */

struct mark_query {
    struct call call;
    uint64_t call_number, place;
    struct group_handoff *handoff;
};

static const struct group_mark *find_mark(const struct group_handoff *handoff, uint64_t place)
{
    return table_find(&handoff->marks, place, sizeof(struct group_mark));
}

static void add_mark(struct group_handoff *handoff, uint64_t place, uint64_t serial)
{
    *(struct group_mark *)trp__table_add(&handoff->marks, place, sizeof(struct group_mark)) =
        (struct group_mark){place, serial};
}

static bool is_after_mark(const struct envelope *mail, const void *context)
{
    const struct group_handoff *handoff = context;
    return mail->call > find_mark(handoff, mail->from.place)->serial &&
           trp__group_has(mail->id, handoff->copy);
}

/* The place of a worker that has group mail in the backlog and no mark, or 0. */
static uint64_t find_unmarked_sender(const struct group_handoff *handoff)
{
    for (const struct letter *letter = trp__backlog_first(handoff->copy); letter;
         letter = letter->next)
        if (letter->envelope.flags & MAIL_TO_GROUP &&
            !find_mark(handoff, letter->envelope.from.place))
            return letter->envelope.from.place;
    return 0;
}

static void continue_handoff(struct runtime *runtime, struct group_handoff *handoff);

static uint64_t get_last_serial(const struct group_handoff *handoff, uint64_t place)
{
    uint64_t serial = 0;
    for (const struct letter *letter = trp__backlog_first(handoff->copy); letter;
         letter = letter->next)
        if (letter->envelope.flags & MAIL_TO_GROUP && letter->envelope.from.place == place)
            serial = letter->envelope.call;
    return serial;
}

static void receive_mark(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct mark_query *query = container_of(call, struct mark_query, call);
    struct group_handoff *handoff = query->handoff;
    Troupe__LateGroupMark mark;
    if (reply_status(reply) == TRP_OK)
        TRP_MESSAGE_TYPE(&mark)->open(&mark, reply->body);
    else
        mark.serial = get_last_serial(handoff, query->place);
    add_mark(handoff, query->place, mark.serial);
    free(query);
    handoff->query = nullptr;
    continue_handoff(runtime, handoff);
}

static void continue_handoff(struct runtime *runtime, struct group_handoff *handoff)
{
    uint64_t place = find_unmarked_sender(handoff);
    if (!place) {
        trp__backlog_sift(runtime, handoff->copy, MAIL_TO_GROUP, is_after_mark, handoff);
        handoff->on_complete(runtime, handoff);
        return;
    }
    struct mark_query *query = handoff->query = must(malloc(sizeof *query));
    *query = (struct mark_query){.call.answered = receive_mark, .place = place, .handoff = handoff};
    query->call_number =
        trp__call_open(runtime, &query->call, trp__at_instance(trp__root_at(runtime, place)),
                       &Troupe__GetGroupMark__type,
                       &(Troupe__GetGroupMark){.old_place = handoff->old_place,
                                               .mark_serial = handoff->mark_serial});
}

static void end_round(struct job *after_round)
{
    continue_handoff(trp__runtime, container_of(after_round, struct group_handoff, after_round));
}

void trp__group_handoff_begin(struct runtime *runtime, struct group_handoff *handoff,
                              struct entity *copy, const Troupe__Commit *commit,
                              void (*on_complete)(struct runtime *, struct group_handoff *))
{
    *handoff = (struct group_handoff){.copy = copy,
                                      .old_place = trp_sender().place,
                                      .mark_serial = commit->mark_serial,
                                      .on_complete = on_complete};
    job_init(&handoff->after_round, end_round);
    for (size_t i = 0; i < commit->n_group_marks; i++)
        add_mark(handoff, commit->group_marks[i]->place, commit->group_marks[i]->serial);
    /* After a round, this worker has had all that the old one had. */
    trp__round_await(runtime, &handoff->after_round, ROUND_WIDE);
}

void trp__group_handoff_free(struct runtime *runtime, struct group_handoff *handoff)
{
    if (!handoff->copy)
        return;
    if (handoff->query)
        handles_close(&runtime->calls, handoff->query->call_number);
    free(handoff->query);
    list_remove(&handoff->after_round.link);
    trp__table_free(&handoff->marks);
}
