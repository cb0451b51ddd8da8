/* Gives each `settings` in the file to the messages that the modules declare for it. */
#include <string.h>
#include <xxhash.h>

#include "scheduler/base.h"
#include "services/node/config_message.h"
#include "services/node/shared.h"

typedef const struct trp__declaration declaration;

/* Keys */

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed) | 1; /* Never 0. */
}

static uint64_t hash_shape(const struct lineage *lineage, uint64_t hash)
{
    const ProtobufCMessageDescriptor *type = lineage->type;
    hash = hash_text(type->name, hash);
    if (lineage_has(lineage->outer, type))
        return hash;
    EACH_FIELD_OF(field, type) {
        const uint64_t shape[] = {hash,        field->id,     field->label,
                                  field->type, field->offset, field->quantifier_offset};
        hash = hash_text(field->name, XXH3_64bits(shape, sizeof shape));
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            hash = hash_shape(&(struct lineage){field->descriptor, lineage}, hash);
    }
    return hash;
}

uint64_t trp__settings_key(const char *name, const ProtobufCMessageDescriptor *descriptor)
{
    return hash_shape(&(struct lineage){descriptor, nullptr}, hash_text(name, 0));
}

/* Values */

/* One message's values, for every scene. */
struct scene_settings {
    struct table by_scene;       /* By the hash of a scene's name. */
    ProtobufCMessage **messages; /* The defaults, then one for each entry under `scenes`. */
    uint32_t count;
};

static const struct trp__shared *settings_of(declaration *declared)
{
    return declared->detail;
}

static void release_message(const struct shared_entry *entry)
{
    protobuf_c_message_free_unpacked(entry->value, nullptr);
}

static void release_scene_settings(const struct shared_entry *entry)
{
    struct scene_settings *settings = entry->value;
    while (settings->count)
        protobuf_c_message_free_unpacked(settings->messages[--settings->count], nullptr);
    trp__table_free(&settings->by_scene);
    free(settings->messages);
    free(settings);
}

static ProtobufCMessage *add_message(struct scene_settings *settings, declaration *declared)
{
    settings->messages =
        array_make_room(settings->messages, settings->count, sizeof *settings->messages);
    return settings->messages[settings->count++] =
               trp__config_new_message(settings_of(declared)->descriptor);
}

static void add_defaults(struct registry *registry, declaration *declared)
{
    struct shared_entry entry = {.key = settings_of(declared)->key, .declared = declared};
    if (shared_find(registry, entry.key))
        return;
    if (declared->scene) {
        entry.value = must(calloc(1, sizeof(struct scene_settings)));
        entry.release = release_scene_settings;
        add_message(entry.value, declared);
    } else {
        entry.value = trp__config_new_message(settings_of(declared)->descriptor);
        entry.release = release_message;
    }
    shared_add(registry, entry);
}

static ProtobufCMessage *add_for_scenes(struct scene_settings *settings, declaration *declared,
                                        const struct scene_config *group)
{
    ProtobufCMessage *message = add_message(settings, declared);
    for (uint32_t i = 0; i < group->count; i++) {
        char *name = trp__config_scene_name(group, i);
        table_put(&settings->by_scene, hash_text(name, 0), message);
        free(name);
    }
    return message;
}

const void *trp__scene_settings(const void *entity, uint64_t key)
{
    const struct scene_settings *settings = trp__shared_value(key);
    const char *name = trp_scene_info_of(entity)->name;
    return table_get(&settings->by_scene, hash_text(name, 0)) ?: settings->messages[0];
}

/* Reading. `group` is null for the top level. */

static bool applies(declaration *declared, const struct scene_config *group)
{
    return group ? declared->scene && strcmp(declared->scene->name, group->type.value) == 0
                 : !declared->scene;
}

/* A declaration in a header is met once for each file. */
static bool is_repeat(const struct declarations *all, uint32_t index,
                      const struct scene_config *group)
{
    for (uint32_t i = 0; i < index; i++)
        if (applies(all->all[i], group) &&
            settings_of(all->all[i])->key == settings_of(all->all[index])->key)
            return true;
    return false;
}

static size_t gather_messages(struct registry *registry, const struct scene_config *group,
                              ProtobufCMessage **messages)
{
    const struct declarations *all = &registry->of[TRP__SETTINGS];
    size_t count = 0;
    for (uint32_t i = 0; i < all->count; i++) {
        if (!applies(all->all[i], group) || is_repeat(all, i, group))
            continue;
        void *value = shared_find(registry, settings_of(all->all[i])->key)->value;
        messages[count++] = group ? add_for_scenes(value, all->all[i], group) : value;
    }
    return count;
}

static trp_status read_settings(struct registry *registry, const struct scene_config *group,
                                const struct config_node *owner, trp_error *error)
{
    struct config_node absent = trp__config_stand_in(owner, "settings");
    const struct config_node *node = trp__config_find(owner, "settings") ?: &absent;
    ProtobufCMessage **messages =
        must(calloc(registry->of[TRP__SETTINGS].count + 1, sizeof *messages));
    size_t count = gather_messages(registry, group, messages);
    trp_status status = TRP_OK;
    if (count)
        status = trp__config_fill(node, messages, count, error);
    else if (node->first || node->text)
        status =
            trp__config_fault(node, error, "no module declares settings%s%s",
                              group ? " for the scene type " : "", group ? group->type.value : "");
    free(messages);
    return status;
}

/* A scene that the file no longer has, or has as another type, keeps running as it started. */
static const struct config_node *latest_entry(const struct config *latest,
                                              const struct scene_config *group)
{
    const struct config_node *entry =
        trp__config_find(trp__config_find(latest->tree, "scenes"), group->name);
    bool is_same = entry && strcmp(trp__config_find(entry, "type")->text, group->type.value) == 0;
    return is_same ? entry : group->node;
}

trp_status trp__settings_load(struct registry *registry, const struct config *running,
                              const struct config *latest, trp_error *error)
{
    for (uint32_t i = 0; i < registry->of[TRP__SETTINGS].count; i++)
        add_defaults(registry, registry->of[TRP__SETTINGS].all[i]);
    TRP_TRY(read_settings(registry, nullptr, latest->tree, error));
    for (uint32_t i = 0; i < running->scene_count; i++) {
        const struct scene_config *group = &running->scenes[i];
        TRP_TRY(read_settings(registry, group, latest_entry(latest, group), error));
    }
    return TRP_OK;
}
