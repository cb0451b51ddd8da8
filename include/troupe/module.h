/* Modules, and how declarations register themselves.
 *
 * Each TRP_COMPONENT, TRP_HANDLER and the like leaves a pointer in one linker section. A module is
 * the contents of that section in a shared object, or in the program itself. */
#pragma once

#include <stdint.h>

#include <troupe/status.h>

/* Rises whenever a module built against older headers could misbehave. */
#define TRP_ABI_VERSION 1

typedef struct trp_module {
    uint32_t abi_version;
    const struct trp__declaration *const *first, *const *end;
} trp_module;

/* An initialiser for the trp_module of the program or shared object that it is compiled into. */
#define TRP_THIS_MODULE {TRP_ABI_VERSION, __start_trp_declarations, __stop_trp_declarations}

/* The rest serves the declaration macros. */

enum trp__declaration_kind {
    TRP__MESSAGE,
    TRP__TYPE,

    TRP__UNORDERED,
    TRP__SAVED,
    TRP__STORED,
    TRP__WAKES,
    TRP__TRANSIENT,

    TRP__HANDLER,
    TRP__FALLBACK,
    TRP__MAILBOX,
    TRP__ROUTINE,
    TRP__LISTENER,
    TRP__WAITING_LISTENER,
    TRP__INVOKED,
    TRP__ADMIT,

    TRP__AWAKE,
    TRP__START,
    TRP__UPDATE,
    TRP__LATE_UPDATE,
    TRP__CHANGE,
    TRP__DESERIALIZE,
    TRP__LOAD,
    TRP__DESTROY,

    TRP__JOB,
    TRP__SETTINGS,
    TRP__TABLE,

    TRP__DECLARATION_KINDS,
};

typedef void (*trp__function)(void);

struct trp__declaration {
    enum trp__declaration_kind kind;
    int line;
    const char *file;
    const char *name;
    const struct trp_type *type;  /* What it is declared on, if anything. */
    const struct trp_type *scene; /* The type of scene that it is for, if its kind has one. */
    const struct trp_type *value; /* Of the event or arguments that it takes, if any. */
    const struct trp_message_type *message;
    uint32_t number; /* An opcode in place of `message`, or the key to invoke it by. */
    trp__function function;
    const void *detail; /* Whatever else its kind needs. */
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
extern const struct trp__declaration *const __start_trp_declarations[]
    __attribute__((weak, visibility("hidden")));
extern const struct trp__declaration *const __stop_trp_declarations[]
    __attribute__((weak, visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

#define TRP__PASTE(a, b) a##b
#define TRP__JOIN(a, b) TRP__PASTE(a, b)
#define TRP__UNIQUE(prefix) TRP__JOIN(prefix, __COUNTER__)

/* The section holds pointers because compilers pad the structs themselves unevenly. */
#define TRP__DECLARE(...)                                                   \
    static const struct trp__declaration *const TRP__UNIQUE(trp__declared_) \
        __attribute__((used, retain, section("trp_declarations"))) =        \
            &(const struct trp__declaration)                                \
    {                                                                       \
        .file = __FILE__, .line = __LINE__, __VA_ARGS__                     \
    }

/* Types and routines are known by a hash of their name, which means the same in every file, module
 * and build. Two names with one hash stop start-up. */
TRP_API uint32_t trp__key_of(const char *name);
#define TRP__KEY_FROM_NAME(named)                                    \
    __attribute__((constructor)) static void named##__identify(void) \
    {                                                                \
        (named).key = trp__key_of((named).name);                     \
    }

#define TRP__REQUIRE_SIGNATURE(function, ...)                                     \
    static_assert(__builtin_types_compatible_p(typeof(&(function)), __VA_ARGS__), \
                  #function " has the wrong signature for its declaration")

#ifdef TRP_BUILDING_MODULE
/* The one symbol that a node looks for in a shared object. */
TRP_API __attribute__((weak)) const trp_module trp_module_entry = TRP_THIS_MODULE;
#endif
