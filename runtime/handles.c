#include "runtime/handles.h"

#include "scheduler/base.h"

void trp__handles_grow(struct handles *handles)
{
    if (handles->count == handles->capacity) {
        handles->capacity = MAX(handles->capacity * 2, 64);
        handles->entries =
            must(reallocarray(handles->entries, handles->capacity, sizeof *handles->entries));
    }
    handles->entries[handles->count] =
        (struct handle_entry){.handle = handle_make(handles->first_generation, handles->count)};
    handles->first_free = ++handles->count;
}

void trp__handles_free(struct handles *handles)
{
    free(handles->entries);
}
