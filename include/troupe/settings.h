/* What a module reads from outside: settings from the YAML file, and read-only tables.
 *
 * All workers share them, with no lock. A reload reads both again and frees the old ones, so a
 * pointer from a getter, and all that it leads to, is good only until the code that holds it
 * returns or waits. No getter gives null. Each may be called on a worker; trp_settings and
 * trp_table also in a table's load function. */
#pragma once

#include <stdio.h>

#include <troupe/entity.h>
#include <troupe/message.h>

/* Has the file's top-level `settings` fill a protobuf message, which needs no opcode. If there are
 * several such messages, each takes the keys that it has fields for. It may stand in a header that
 * several files or modules share. */
#define TRP_SETTINGS(Message) TRP__SETTINGS_IN(Message##__settings, Message, nullptr)
/* A const Message *. */
#define trp_settings(Message) ((const Message *)trp__shared_value(Message##__settings.key))

/* The same, for the `settings` of each scene of a type. */
#define TRP_SCENE_SETTINGS(SceneType, Message) \
    TRP__SETTINGS_IN(Message##__scene_settings, Message, &SceneType##__type)
/* Those of the scene that holds `entity`. One that the file does not list has the defaults. */
#define trp_scene_settings(entity, Message) \
    ((const Message *)trp__scene_settings(entity, Message##__scene_settings.key))

/* Defines a struct type of which the node holds one: TRP_TABLE(Prices, { int of[100]; }). It may
 * stand in a header that several files or modules share. */
#define TRP_TABLE(Type, ...)                                                                      \
    typedef struct Type __VA_ARGS__ Type;                                                         \
    static struct trp__shared Type##__table = {.size = sizeof(Type), .alignment = alignof(Type)}; \
    __attribute__((constructor)) static void Type##__identify_table(void)                         \
    {                                                                                             \
        Type##__table.key = trp__table_key(#Type " " #__VA_ARGS__, sizeof(Type));                 \
    }                                                                                             \
    TRP__DECLARE(.kind = TRP__TABLE, .name = #Type, .detail = &Type##__table)
/* A const Type *. */
#define trp_table(Type) ((const Type *)trp__shared_value(Type##__table.key))

/* What a load function is given. It is borrowed until the function returns. */
typedef struct trp_loading {
    const char *folder; /* The configuration's. */
    trp_error *error;   /* For why it failed. */
} trp_loading;

/* Declares, once for each table, how it is filled and freed:
 *
 *     trp_status load(Type *table, trp_loading *loading);
 *     void release(Type *table);                                or null
 *
 * `table` starts zeroed. A failure stops start-up or refuses the reload, and `release` runs even
 * then. Tables load in the order of systems, so one may read those before it.
 *
 * Thread: both run off the workers. They may block, and may use nothing of Troupe's but this
 *         header. */
#define TRP_TABLE_SOURCE(Type, load, release)                                                 \
    TRP__REQUIRE_SIGNATURE(load, trp_status (*)(Type *, trp_loading *));                      \
    static trp_status Type##__load(void *trp__table, trp_loading *trp__loading)               \
    {                                                                                         \
        return load(trp__table, trp__loading);                                                \
    }                                                                                         \
    static void Type##__release(void *trp__table)                                             \
    {                                                                                         \
        void (*trp__release)(Type *) = _Generic((release),                                    \
            void (*)(Type *): (release),                                                      \
            void *: (release),                                                                \
            typeof(nullptr): (release));                                                      \
        if (trp__release)                                                                     \
            trp__release(trp__table);                                                         \
    }                                                                                         \
    static const struct trp__table_source Type##__source = {&Type##__table, Type##__release}; \
    TRP__DECLARE(.kind = TRP__TABLE, .name = #Type, .detail = &Type##__source,                \
                 .function = (trp__function)Type##__load)

/* Opens a file for reading, with a relative path starting from the configuration's folder. The
 * caller closes it. Returns TRP_INVALID_ARGUMENT, with the reason in `loading`. */
TRP_API TRP_CHECKED trp_status trp_loading_open(trp_loading *loading, const char *path,
                                                FILE **file);
/* Notes the reason, and returns TRP_INVALID_ARGUMENT for the load function to return. */
TRP_API TRP_CHECKED trp_status trp_loading_fail(trp_loading *loading, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The rest serves the macros above. */

/* The key covers the layout as well as the name, so code never gets a struct of another shape. */
struct trp__shared {
    uint64_t key;
    const ProtobufCMessageDescriptor *descriptor; /* Of settings. */
    size_t size, alignment;                       /* Of a table. */
};

struct trp__table_source {
    const struct trp__shared *table;
    void (*release)(void *table);
};

/* `shared` is a tentative definition, so one message can serve several types of scene. */
#define TRP__SETTINGS_IN(shared, Message, scene_type)                                 \
    static struct trp__shared shared; /* NOLINT(readability-redundant-declaration) */ \
    __attribute__((constructor)) static void TRP__UNIQUE(trp__identify_)(void)        \
    {                                                                                 \
        shared.descriptor = Message##__blank().base.descriptor;                       \
        shared.key = trp__settings_key(#shared, shared.descriptor);                   \
    }                                                                                 \
    TRP__DECLARE(.kind = TRP__SETTINGS, .name = #Message, .scene = scene_type, .detail = &shared)

TRP_API uint64_t trp__settings_key(const char *name, const ProtobufCMessageDescriptor *descriptor);
TRP_API uint64_t trp__table_key(const char *definition, size_t size);
TRP_API const void *trp__shared_value(uint64_t key) __attribute__((returns_nonnull));
TRP_API const void *trp__scene_settings(const void *entity, uint64_t key)
    __attribute__((returns_nonnull));
