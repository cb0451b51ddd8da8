/* Fills the test process's table of memory mappings, so that no test changes vm.max_map_count. */
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The number of entries that the process can still add. It does not use the code under test. */
static inline long count_free_mappings(void)
{
    char text[32];
    FILE *limit = fopen("/proc/sys/vm/max_map_count", "re"), *maps = fopen("/proc/self/maps", "re");
    if (!limit || !maps || !fgets(text, sizeof text, limit))
        cr_skip_test("no /proc");
    long free_count = strtol(text, nullptr, 10);
    for (int character; (character = getc_unlocked(maps)) != EOF;)
        free_count -= character == '\n';
    fclose(limit);
    fclose(maps);
    return free_count;
}

/* One range of addresses that takes many entries. munmap releases them. */
struct mapping_filler {
    char *start;
    size_t size;
};

/* Leaves about `free_count` entries. Call it on the test's own thread, since it may skip. */
static inline struct mapping_filler fill_mapping_table(long free_count)
{
    long page_count = count_free_mappings() - free_count;
    if (page_count < 0 || page_count > 1 << 20)
        cr_skip_test("vm.max_map_count is too low or too high for this test");
    size_t page_bytes = getpagesize();
    struct mapping_filler filler = {.size = page_count * page_bytes};
    filler.start = mmap(nullptr, filler.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(filler.start, MAP_FAILED);
    int result = 0;
    for (long i = 0; i < page_count; i += 2)
        result |= mprotect(filler.start + i * page_bytes, page_bytes, PROT_READ);
    cr_assert_eq(result, 0);
    return filler;
}
