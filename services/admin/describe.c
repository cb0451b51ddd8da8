#include "services/admin/describe.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "proto/json.h"

enum {
    SHOWN_BODY_BYTES = 4096, /* A larger message is shown without its fields. */
    NAMED_ADDRESSES = 256,   /* Any more in one answer stay bare refs. */
};

static json_t *ref_of(uint64_t worker, uint64_t handle, trp_id id)
{
    return id ? json_sprintf("%" PRIu64, id)
              : json_sprintf("@%" PRIu64 ".%" PRIx64, worker, handle);
}

json_t *trp__describe_entity(const struct runtime *runtime, const struct entity *entity)
{
    const struct scene *scene = entity->store->scene;
    json_t *ref = scene->root == entity ? trp__json_text(scene->info.name)
                                        : ref_of(runtime->worker.index, entity->handle, entity->id);
    return json_pack("{so ss so si}", "ref", ref, "type", entity->store->kind->type->name, "scene",
                     trp__json_text(scene->info.name), "worker", (int)runtime->worker.index);
}

json_t *trp__describe_scene(const struct runtime *runtime, const struct scene *scene)
{
    json_t *described = trp__describe_entity(runtime, scene->root);
    set_number(described, "entities", scene->entity_count);
    set_number(described, "tick_hz", scene->info.tick_hz);
    set_number(described, "ticks", scene->ticks);
    set_number(described, "skipped_ticks", scene->skipped_ticks);
    set_number(described, "ticking_ns", scene->ticking_ns);
    return described;
}

json_t *trp__describe_address(const struct runtime *runtime, trp__address address)
{
    uint64_t worker = address.instance.place - runtime->host->first_place;
    if (!address.id && !address.instance.handle)
        return json_null();
    if (!address.id && worker >= runtime->host->options.workers)
        return json_pack("{ss}", "ref", "an actor of another node");
    return json_pack("{so}", "ref", ref_of(worker, address.instance.handle, address.id));
}

static json_t *describe_fields(const trp_message_type *type, const void *body, size_t size)
{
    void *copy = memcpy(must(malloc(size + 1)), body, size);
    void *message = must(malloc(type->descriptor->sizeof_message));
    type->open(message, copy);
    json_t *fields = trp__message_to_json(message);
    free(message);
    free(copy);
    return fields;
}

json_t *trp__describe_mail(const struct runtime *runtime, const struct envelope *envelope,
                           const void *body)
{
    unsigned flags = envelope->flags;
    if (flags & MAIL_TIMER)
        return json_pack("{ss ss}", "kind", "timer", "message", "");
    const char *kind = flags & MAIL_ANSWER     ? "answer"
                       : flags & MAIL_TO_GROUP ? "group"
                       : flags & MAIL_CALL     ? "call"
                                               : "send";
    const char *name = flags & MAIL_STATUS
                           ? trp_status_text((trp_status)envelope->opcode)
                           : trp__registry_message_name(runtime->registry, envelope->opcode);
    json_t *mail = json_pack("{ss ss so sI}", "kind", kind, "message", name, "from",
                             trp__describe_address(runtime, trp__at_instance(envelope->from)),
                             "bytes", (json_int_t)envelope->size);
    const trp_message_type *type = registry_message(runtime->registry, envelope->opcode);
    if (type && !(flags & (MAIL_STATUS | MAIL_CONTROL)) &&
        envelope->opcode >= TRP_FIRST_USER_OPCODE && envelope->size <= SHOWN_BODY_BYTES)
        json_object_set_new(mail, "fields", describe_fields(type, body, envelope->size));
    return mail;
}

/* From refs to entities */

/* 0 unless all of the text is one number. */
static uint64_t whole_number(const char *text, int base)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, base);
    return isxdigit((unsigned char)*text) && !*end && !errno ? number : 0;
}

static void match(struct matches *matches, struct entity *entity)
{
    if (entity && !(entity->state & ENTITY_GONE) && matches->count < count_of(matches->all))
        matches->all[matches->count++] = entity;
}

struct matches trp__entities_named(struct runtime *runtime, const char *ref)
{
    struct matches matches = {};
    char here[16];
    size_t length = (size_t)snprintf(here, sizeof here, "@%u.", runtime->worker.index);
    if (strncmp(ref, here, length) == 0)
        match(&matches, slots_find(&runtime->slots, whole_number(ref + length, 16)));
    if (*ref == '@')
        return matches;
    trp_id id = whole_number(ref, 10);
    LIST_EACH(link, &runtime->scenes) {
        const struct scene *scene = container_of(link, struct scene, link);
        match(&matches,
              strcmp(scene->info.name, ref) == 0 ? scene->root : table_get(&scene->ids, id));
    }
    return matches;
}

/* Completing addresses */

/* Lists each bare address in `by_ref`, under its ref. */
static void gather_addresses(json_t *value, json_t *by_ref)
{
    const char *ref = text_at(value, "ref"), *key;
    if (*ref && json_object_size(value) == 1) {
        if (!json_object_get(by_ref, ref) && json_object_size(by_ref) < NAMED_ADDRESSES)
            json_object_set_new(by_ref, ref, json_array());
        json_array_append(json_object_get(by_ref, ref), value);
        return;
    }
    size_t i;
    json_t *each;
    json_array_foreach(value, i, each)
        gather_addresses(each, by_ref);
    json_object_foreach(value, key, each)
        if (strcmp(key, "fields") != 0 && strcmp(key, "state") != 0)
            gather_addresses(each, by_ref);
}

static bool look_up_ref(struct inquiry *inquiry)
{
    const char *ref = json_string_value(json_array_get(inquiry->question, inquiry->cursor++));
    struct matches matches = trp__entities_named(inquiry->runtime, ref);
    for (size_t i = 0; i < matches.count; i++)
        if (*ref == '@' || matches.all[i]->state & ENTITY_REGISTERED)
            json_array_append_new(
                inquiry->found, json_pack("{ss so}", "asked", ref, "entity",
                                          trp__describe_entity(inquiry->runtime, matches.all[i])));
    return inquiry->cursor == json_array_size(inquiry->question);
}

json_t *trp__describe_addresses(struct observer *observer, json_t *answer)
{
    json_t *by_ref = json_object(), *refs = json_array(), *each, *address;
    const char *ref;
    gather_addresses(answer, by_ref);
    json_object_foreach(by_ref, ref, each)
        json_array_append_new(refs, json_string(ref));
    json_t *named =
        json_array_size(refs) ? trp__survey(observer, look_up_ref, json_incref(refs)) : nullptr;
    size_t i, j;
    json_array_foreach(json_object_get(named, "found"), i, each)
        json_array_foreach(json_object_get(by_ref, text_at(each, "asked")), j, address)
            json_object_update(address, json_object_get(each, "entity"));
    json_decref(named);
    json_decref(refs);
    json_decref(by_ref);
    return answer;
}
