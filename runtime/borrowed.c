#include "runtime/borrowed.h"

#include "proto/owned.h"
#include "runtime/arena.h"
#include "runtime/saved.h"

/* So that a scan's time is bounded, however large the state and the arena are. A step is one
 * entity, nested message or list element. */
enum {
    MAX_COMPONENTS = 32,         /* Of one entity, in a local scan. */
    MAX_LOCAL_LIST_ELEMENTS = 4, /* The newest of each list. */
    MAX_LOCAL_STEPS = 128,       /* In the state of one entity. */
    MAX_TREE_STEPS = 4096,
    MAX_BLOCKS = 16,
};

/* What a scan takes from its function's budget, which grows with time up to SCAN_BURST_NS. */
constexpr uint64_t SCAN_CHARGE_NS = 50 * NS_PER_US;
constexpr uint64_t TREE_STEP_CHARGE_NS = 2 * NS_PER_US;
constexpr uint64_t SCAN_BURST_NS = NS_PER_SECOND;

struct scan {
    struct scan_budget *budget;
    struct runtime *runtime;
    const struct task *task;
    const struct entity *entity;
    uint32_t remaining_steps, max_list_elements;
    size_t block_count;
    const struct trp_arena_block *blocks[MAX_BLOCKS];
};

static bool is_borrowed(const struct scan *scan, const void *pointer)
{
    for (size_t i = 0; i < scan->block_count; i++)
        if ((uintptr_t)pointer - (uintptr_t)scan->blocks[i]->bytes < scan->blocks[i]->size)
            return true;
    return false;
}

static TRP__COLD void report_field(const struct scan *scan, message_descriptor *descriptor,
                                   field_descriptor *field)
{
    scan->budget->has_found_pointer = true;
    trp__runtime_log_error(
        scan->runtime, &scan->runtime->borrowed_log,
        "%s assigned borrowed memory to the field %s.%s in the saved state of %s. "
        "It has been copied; change that field with its generated functions",
        scan->task->declaration->name, descriptor->name, field->name,
        trp__entity_describe(scan->entity).text);
}

static void scan_message(struct scan *scan, message_descriptor *descriptor, void *message);

static void scan_value(struct scan *scan, message_descriptor *descriptor, field_descriptor *field,
                       void *value)
{
    void *pointer = field->type == PROTOBUF_C_TYPE_BYTES ? ((ProtobufCBinaryData *)value)->data
                                                         : *(void **)value;
    if (is_borrowed(scan, pointer)) {
        trp__owned_adopt_value(field, value);
        report_field(scan, descriptor, field);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && pointer && scan->remaining_steps) {
        scan->remaining_steps--;
        scan_message(scan, field->descriptor, pointer);
    }
}

static void scan_list(struct scan *scan, message_descriptor *descriptor, field_descriptor *field,
                      void *message)
{
    if (is_borrowed(scan, *(void **)field_member(field, message))) {
        trp__owned_adopt_list(field, message);
        report_field(scan, descriptor, field);
        return;
    }
    size_t count = field_is_scalar(field) ? 0 : *list_count(field, message);
    size_t first = count - MIN(count, scan->max_list_elements);
    for (size_t i = count; i-- > first && scan->remaining_steps;) {
        scan->remaining_steps--;
        scan_value(scan, descriptor, field, list_element(field, message, i));
    }
}

static void scan_message(struct scan *scan, message_descriptor *descriptor, void *message)
{
    EACH_FIELD_OF(field, descriptor) {
        if (field_is_list(field))
            scan_list(scan, descriptor, field, message);
        else if (!field_is_scalar(field) &&
                 (!field_is_in_oneof(field) || field_is_set(field, message)))
            scan_value(scan, descriptor, field, field_member(field, message));
    }
}

static void scan_state(struct scan *scan, const struct entity *entity)
{
    const struct trp__saved *saved = kind_saved(entity->store->kind);
    if (!saved || saved->shape->flat)
        return;
    scan->entity = entity;
    scan_message(scan, saved->shape->descriptor, saved_state(saved, entity));
}

static void scan_entity(struct scan *scan, const struct entity *entity)
{
    const struct entity *each = entity;
    for (int i = 0; each && i <= MAX_COMPONENTS; i++, each = entity_next_claimant(entity, each)) {
        scan->remaining_steps = MAX_LOCAL_STEPS;
        scan_state(scan, each);
    }
}

static bool allows_scan(const struct scan_budget *budget, uint64_t now_ns)
{
    return budget->used_until_ns <= now_ns + SCAN_BURST_NS || budget->has_found_pointer;
}

static void charge_budget(const struct scan *scan, uint64_t charge_ns)
{
    struct scan_budget *budget = scan->budget;
    budget->used_until_ns = MAX(budget->used_until_ns, scan->runtime->worker.now_ns) + charge_ns;
}

/* A disposed entity counts, since its state is freed after the task. */
static void scan_local(struct scan *scan, const struct entity *self, const struct entity *actor)
{
    const struct entity *created = slots_at(&scan->runtime->slots, scan->task->last_created);
    scan->max_list_elements = MAX_LOCAL_LIST_ELEMENTS;
    if (self)
        scan_entity(scan, self);
    if (actor && actor != self)
        scan_entity(scan, actor);
    if (created && created->data)
        scan_entity(scan, created);
    charge_budget(scan, SCAN_CHARGE_NS);
}

static void scan_tree(struct scan *scan, struct entity *root)
{
    scan->remaining_steps = scan->max_list_elements = MAX_TREE_STEPS;
    TREE_EACH(entity, root) {
        if (!scan->remaining_steps)
            break;
        scan->remaining_steps--;
        scan_state(scan, entity);
    }
    charge_budget(scan,
                  SCAN_CHARGE_NS + (MAX_TREE_STEPS - scan->remaining_steps) * TREE_STEP_CHARGE_NS);
}

void trp__borrowed_copy(struct runtime *runtime, const struct task *task, trp_arena_position mark)
{
    struct meter *meter = meter_of(&runtime->meters, task->declaration);
    bool scans_local = allows_scan(&meter->local_scans, runtime->worker.now_ns);
    bool scans_tree = allows_scan(&meter->tree_scans, runtime->worker.now_ns);
    if (!scans_local && !scans_tree)
        return;
    struct scan scan = {.runtime = runtime, .task = task};
    /* The newest blocks, and then the oldest, which has the request. */
    for (const struct trp_arena_block *block = task->arena; block != mark; block = block->older) {
        scan.block_count += scan.block_count < MAX_BLOCKS;
        scan.blocks[scan.block_count - 1] = block;
    }
    struct entity *self = task->self ? entity_of(task->self) : nullptr;
    struct entity *actor = slots_find(&runtime->slots, task->mail.to.handle);
    scan.budget = &meter->local_scans;
    if (scans_local)
        scan_local(&scan, self, actor);
    scan.budget = &meter->tree_scans;
    if (scans_tree && (actor || self))
        scan_tree(&scan, actor ?: self);
}
