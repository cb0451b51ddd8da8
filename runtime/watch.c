#include "runtime/watch.h"

#include <xxhash.h>

#include "runtime.troupe.h"
#include "runtime/call.h"
#include "runtime/dispatch.h"
#include "runtime/reply.h"

struct watch {
    struct call call;
    struct tie tie;
    struct entity *watcher;
    trp__address to;
    trp_instance asked; /* The instance that `to` began as. */
    uint64_t number;    /* Of the call. */
    uint16_t notice;
    struct link twins; /* A ring of the watcher's watches on this address, with this notice. */
};

/* `runtime.watches` has one of each ring, under this. */
static uint64_t key_of(const struct entity *watcher, trp_id id, trp_instance asked, uint16_t notice)
{
    uint64_t words[] = {watcher->handle, id, asked.place, asked.handle, notice};
    return XXH3_64bits(words, sizeof words) | 1;
}

static void enlist(struct runtime *runtime, struct watch *watch)
{
    uint64_t key = key_of(watch->watcher, watch->to.id, watch->asked, watch->notice);
    struct watch *twin = table_get(&runtime->watches, key);
    list_init(&watch->twins);
    if (twin)
        list_append(&twin->twins, &watch->twins);
    else
        table_put(&runtime->watches, key, watch);
}

static void end(struct runtime *runtime, struct watch *watch)
{
    uint64_t key = key_of(watch->watcher, watch->to.id, watch->asked, watch->notice);
    struct table_pointer *entry = table_find(&runtime->watches, key, sizeof *entry);
    if (list_empty(&watch->twins))
        trp__table_remove(&runtime->watches, entry, sizeof *entry);
    else
        entry->value = container_of(watch->twins.next, struct watch, twins);
    list_remove(&watch->twins);
    tie_undo(&watch->tie);
    free(watch);
}

static void target_ended(struct runtime *runtime, struct call *call, struct mail *reply)
{
    struct watch *watch = container_of(call, struct watch, call);
    trp_instance actor = trp_instance_of(watch->watcher->data);
    struct envelope envelope =
        mail_addressed(actor, trp__at_instance(actor), watch->notice, sizeof(trp_ended));
    *(trp_ended *)trp__mail_post(runtime, &envelope, ALWAYS_ACCEPTED).body =
        (trp_ended){watch->asked, watch->to.id, reply_status(reply) == TRP_UNREACHABLE};
    end(runtime, watch);
}

static void give_up(struct runtime *runtime, struct tie *tie)
{
    struct watch *watch = container_of(tie, struct watch, tie);
    struct envelope call = {.from.place = runtime->place, .call = watch->number};
    mail_notify(runtime, call.from, watch->to,
                &(Troupe__Unwatch){.token = trp__reply_token_of(&call).key});
    handles_close(&runtime->calls, watch->number);
    end(runtime, watch);
}

static trp_watch_handle begin(struct runtime *runtime, struct entity *watcher, trp__address to,
                              trp_instance asked, uint16_t notice)
{
    if (watcher->state & ENTITY_GONE)
        return (trp_watch_handle){};
    struct watch *watch = must(malloc(sizeof *watch));
    *watch = (struct watch){.call.answered = target_ended,
                            .watcher = watcher,
                            .to = to,
                            .asked = asked,
                            .notice = notice};
    tie_to(watcher, &watch->tie, give_up);
    enlist(runtime, watch);
    watch->number =
        trp__call_open(runtime, &watch->call, to, &Troupe__Watch__type,
                       &(Troupe__Watch){.place = to.instance.place, .handle = to.instance.handle});
    return (trp_watch_handle){watch->number};
}

trp_watch_handle trp__watch_for(struct runtime *runtime, struct entity *watcher, trp__address to,
                                uint16_t notice)
{
    return begin(runtime, watcher, to, to.instance, notice);
}

trp_watch_handle trp__watch(void *entity, trp__address to)
{
    return trp__watch_for(runtime_here(), entity_of(entity), to, TRP__OPCODE_ENDED);
}

static struct watch *find(const struct runtime *runtime, uint64_t number)
{
    struct call *call = handles_find(&runtime->calls, number);
    return call && !call->wait && call->answered == target_ended
               ? container_of(call, struct watch, call)
               : nullptr;
}

void trp_unwatch(trp_watch_handle handle)
{
    struct runtime *runtime = runtime_here();
    struct watch *watch = find(runtime, handle.handle);
    if (watch)
        give_up(runtime, &watch->tie);
}

trp_watch_handle trp__watch_find(const struct runtime *runtime, const struct entity *watcher,
                                 trp__address to, uint16_t notice)
{
    const struct watch *watch =
        table_get(&runtime->watches, key_of(watcher, to.id, to.instance, notice));
    return (trp_watch_handle){watch ? watch->number : 0};
}

trp_watch_handle trp__watch_of(const void *entity, trp__address to)
{
    return trp__watch_find(runtime_here(), entity_of(entity), to, TRP__OPCODE_ENDED);
}

void trp__watch_redirect(struct runtime *runtime, uint64_t number, trp_instance to)
{
    struct watch *watch = find(runtime, number);
    if (watch && !watch->to.id)
        watch->to.instance = to;
}

void trp__watches_stow(const struct entity *watcher, uint32_t number, Troupe__Commit *commit)
{
    for (struct tie *tie = watcher->ties; (tie = tie_of_kind(tie, give_up)); tie = tie->next) {
        const struct watch *watch = container_of(tie, struct watch, tie);
        Troupe__Commit__append_watches(commit, &(Troupe__MovedWatch){
                                                   .entity = number,
                                                   .notice = watch->notice,
                                                   .id = watch->to.id,
                                                   .asked_place = watch->asked.place,
                                                   .asked_handle = watch->asked.handle,
                                                   .place = watch->to.instance.place,
                                                   .handle = watch->to.instance.handle,
                                               });
    }
}

void trp__watch_unstow(struct runtime *runtime, struct entity *watcher,
                       const Troupe__MovedWatch *moved)
{
    begin(runtime, watcher, (trp__address){{moved->place, moved->handle}, moved->id, 0, false},
          (trp_instance){moved->asked_place, moved->asked_handle}, (uint16_t)moved->notice);
}

static trp_status be_watched(void *, const Troupe__Watch *request)
{
    struct runtime *runtime = runtime_here();
    const struct envelope *mail = &runtime->task->mail;
    /* It has followed a move, and the address that the watcher has will not do so for long. */
    if (request->place &&
        !trp_instance_equal(mail->to, (trp_instance){request->place, request->handle}))
        trp__call_send_redirect(runtime, mail);
    trp_reply_later();
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__Watch, be_watched);

static trp_status be_unwatched(void *, const Troupe__Unwatch *request)
{
    trp__reply_forget(runtime_here(), (trp_reply_token){request->token});
    return TRP_OK;
}
HANDLER_ON_ANY_ACTOR(Troupe__Unwatch, be_unwatched);
