/* Numbers that stand for pointers, and are never issued twice.
 *
 * A handle is a generation above a 32-bit index. Freeing raises the generation, and an index whose
 * generations are used up is retired rather than wrapped. Entities' handles work the same way. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "scheduler/base.h"

constexpr uint64_t HANDLE_GENERATION = UINT64_C(1) << 32;

static inline uint64_t handle_make(uint32_t generation, uint32_t index)
{
    return generation * HANDLE_GENERATION | index;
}

static inline uint32_t handle_index(uint64_t handle)
{
    return (uint32_t)handle;
}

/* Returns false, and leaves the handle alone, if the index must be retired. */
static inline bool handle_renew(uint64_t *handle)
{
    if (*handle / HANDLE_GENERATION == UINT32_MAX)
        return false;
    *handle += HANDLE_GENERATION;
    return true;
}

/* Entities to come back to after code that may dispose them. The owner frees `handles`. */
struct handle_list {
    uint64_t *handles;
    size_t count;
};

static inline void handle_list_add(struct handle_list *list, uint64_t handle)
{
    list->handles = array_make_room(list->handles, list->count, sizeof handle);
    list->handles[list->count++] = handle;
}

struct handle_entry {
    uint64_t handle;
    void *value; /* Null while free. */
    union {
        uint32_t next_free;
        uint64_t tag; /* For its owner, while it is open. It starts as 0. */
    };
};

struct handles {
    struct handle_entry *entries;
    uint32_t count, capacity;
    uint32_t first_free;       /* An index plus one, or 0. */
    uint32_t first_generation; /* Not 0, so that no handle is. */
};

void trp__handles_grow(struct handles *handles);
void trp__handles_free(struct handles *handles);

static inline uint64_t handles_issue(struct handles *handles, void *value)
{
    if (!handles->first_free)
        trp__handles_grow(handles);
    struct handle_entry *entry = &handles->entries[handles->first_free - 1];
    handles->first_free = entry->next_free;
    entry->value = value;
    entry->tag = 0;
    return entry->handle;
}

/* Null for any number that is not an open handle. */
static inline void *handles_find(const struct handles *handles, uint64_t handle)
{
    uint32_t index = handle_index(handle);
    return index < handles->count && handles->entries[index].handle == handle
               ? handles->entries[index].value
               : nullptr;
}

static inline void handles_close(struct handles *handles, uint64_t handle)
{
    struct handle_entry *entry = &handles->entries[handle_index(handle)];
    entry->value = nullptr;
    if (handle_renew(&entry->handle)) {
        entry->next_free = handles->first_free;
        handles->first_free = handle_index(handle) + 1;
    }
}
