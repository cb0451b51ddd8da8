#include "runtime/switch.h"

#include "runtime/errand.h"
#include "runtime/job.h"
#include "runtime/mail.h"
#include "runtime/mailbox.h"
#include "runtime/tick.h"

/* Lists an entity whose type has a Load system, so that a reload need not search for it. */
struct load_entry {
    struct tie tie;
    struct link link;
    struct entity *entity;
};

static void delist(struct runtime *, struct tie *tie)
{
    struct load_entry *entry = container_of(tie, struct load_entry, tie);
    tie_undo(tie);
    list_remove(&entry->link);
    free(entry);
}

void trp__switch_enlist(struct runtime *runtime, struct entity *entity)
{
    struct load_entry *entry = must(malloc(sizeof *entry));
    entry->entity = entity;
    tie_to(entity, &entry->tie, delist);
    list_append(&runtime->load_entries, &entry->link);
}

static bool has_load(const struct kind *kind)
{
    return kind->of[TRP__LOAD].count > 0;
}

static bool same_mailboxes(const struct kind *old, const struct kind *new)
{
    const struct declarations *before = &old->of[TRP__MAILBOX], *now = &new->of[TRP__MAILBOX];
    bool same = before->count == now->count;
    for (uint32_t i = 0; same && i < now->count; i++)
        same = before->all[i]->scene->key == now->all[i]->scene->key;
    return same;
}

/* Returns whether the store's entities must be looked at one by one. */
static bool rebind(const struct registry *registry, struct store *store)
{
    const struct kind *old = store->kind, *new = table_get(&registry->kinds, old->type->key);
    store->kind = new;
    store->handlers = trp__meters_bind(&runtime_here()->meters, registry, new);
    bool ticked = store->ticks;
    trp__tick_review_store(runtime_here(), store);
    return store->ticks != ticked || (has_load(new) && !has_load(old)) || !same_mailboxes(old, new);
}

static void revisit_entities(struct runtime *runtime)
{
    for (uint32_t i = 0; i < runtime->slots.count; i++) {
        struct entity *entity = &runtime->slots.entities[i];
        if (entity->state & ENTITY_GONE)
            continue;
        if (entity->state & ENTITY_ACTOR)
            trp__mailbox_review(entity);
        if (has_load(entity->store->kind) && !tie_of_kind(entity->ties, delist))
            trp__switch_enlist(runtime, entity);
        if (entity->store->ticks && !(entity->state & (ENTITY_NEWCOMER | ENTITY_TICKING |
                                                       ENTITY_DORMANT | ENTITY_SILENCED)))
            trp__tick_enqueue(runtime, entity);
    }
}

/* Load may create and dispose, so entries come back to the worker's list one at a time. */
static void run_load_systems(struct runtime *runtime)
{
    struct link due;
    list_init(&due);
    list_splice(&due, &runtime->load_entries);
    while (!list_empty(&due)) {
        struct load_entry *entry = container_of(list_pop(&due), struct load_entry, link);
        list_append(&runtime->load_entries, &entry->link);
        if (!has_load(entry->entity->store->kind))
            delist(runtime, &entry->tie);
        else if (!(entry->entity->state & (ENTITY_DORMANT | ENTITY_SEALED)))
            entity_run_systems(runtime, entry->entity, TRP__LOAD, nullptr);
    }
}

void trp__switch_load_tree(struct runtime *runtime, struct entity *root)
{
    struct handle_list tree = {};
    TREE_EACH(entity, root)
        handle_list_add(&tree, entity->handle);
    for (size_t i = 0; i < tree.count; i++) {
        struct entity *entity = slots_find(&runtime->slots, tree.handles[i]);
        if (entity)
            entity_run_systems(runtime, entity, TRP__LOAD, nullptr);
    }
    free(tree.handles);
}

void trp__switch_registry(struct runtime *runtime)
{
    struct host *host = runtime->host;
    /* Acquire: pairs with the release in trp__host_switch, which publishes the tables. */
    const struct registry *registry = atomic_load_explicit(&host->registry, memory_order_acquire);
    if (registry == runtime->registry)
        return;
    uint64_t start_ns = worker_read_clock(&runtime->worker);
    trp__meters_unbind(&runtime->meters, runtime->registry);
    runtime->registry = registry;
    runtime->switch_count++;
    for (uint32_t i = 0; i < host->options.workers; i++)
        trp__mail_control(runtime, host->roots[runtime->worker.index], host->roots[i],
                          CONTROL_SWITCH, 0);

    bool revisit = false;
    /* Disposed scenes too, since their last entities have yet to be freed. */
    LIST_EACH(link, &runtime->scenes) {
        struct scene *scene = container_of(link, struct scene, link);
        TABLE_EACH(struct table_pointer, store, &scene->stores)
            revisit |= rebind(registry, store->value);
        if (scene->root)
            scene->listeners = scene->root->store->kind->listeners;
    }
    if (revisit)
        revisit_entities(runtime);
    run_load_systems(runtime);
    runtime->switch_pause_ns = worker_read_clock(&runtime->worker) - start_ns;
}

/* The task is on the root scene, which the switch leaves as it is. */
static trp_status switch_worker(void *, void *longest_ns)
{
    struct runtime *runtime = runtime_here();
    trp__switch_registry(runtime);
    *(uint64_t *)longest_ns = MAX(*(uint64_t *)longest_ns, runtime->switch_pause_ns);
    return TRP_OK;
}

uint64_t trp__host_switch(struct host *host, const struct registry *registry)
{
    trp__jobs_declare(&host->jobs, registry);
    atomic_store_explicit(&host->registry, registry, memory_order_release);
    uint64_t longest_ns = 0;
    trp__host_run_on_each(host, switch_worker, &longest_ns);
    return longest_ns;
}
