#include "runtime/slots.h"

#include <sys/mman.h>

constexpr uint64_t RESERVED_BYTES = (UINT64_C(1) << 26) * sizeof(struct entity);

enum {
    GROWTH_BYTES = 4 << 20
};

void trp__slots_init(struct slots *slots, uint32_t first_generation)
{
    char *array = mmap(nullptr, RESERVED_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (array == MAP_FAILED)
        trp__panic("cannot reserve address space for a worker's entities; is `ulimit -v` set?");
    /* Huge pages spare a large world its page faults and TLB misses. A small one stays small. */
    madvise(array + GROWTH_BYTES, RESERVED_BYTES - GROWTH_BYTES, MADV_HUGEPAGE);
    *slots =
        (struct slots){.entities = (struct entity *)array, .first_generation = first_generation};
}

void trp__slots_free(struct slots *slots)
{
    munmap(slots->entities, RESERVED_BYTES);
}

static TRP__COLD bool grow(struct slots *slots)
{
    if (slots->writable_bytes == RESERVED_BYTES ||
        mprotect((char *)slots->entities + slots->writable_bytes, GROWTH_BYTES,
                 PROT_READ | PROT_WRITE) != 0)
        return false;
    slots->writable_bytes += GROWTH_BYTES;
    return true;
}

struct entity *trp__slots_take(struct slots *slots)
{
    struct entity *entity = slots->free;
    if (entity) {
        slots->free = entity->prev;
        return entity;
    }
    if ((slots->count + 1) * sizeof *entity > slots->writable_bytes && !grow(slots))
        return nullptr;
    entity = &slots->entities[slots->count];
    entity->handle = handle_make(slots->first_generation, slots->count++);
    return entity;
}

void trp__slots_release(struct slots *slots, struct entity *entity)
{
    if (handle_renew(&entity->handle)) {
        entity->prev = slots->free;
        slots->free = entity;
    } else {
        entity->data = nullptr; /* Its last handle still finds it. */
    }
}
