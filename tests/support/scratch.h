/* A temporary working directory, for a suite's `.init` and `.fini`. Each test is a process. */
#pragma once

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch_folder[] = "/tmp/troupe-test-XXXXXX";

static inline void scratch_enter(void)
{
    cr_assert(mkdtemp(scratch_folder) && chdir(scratch_folder) == 0);
}

static inline int scratch_remove_one(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static inline void scratch_remove(void)
{
    nftw(scratch_folder, scratch_remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

/* Writes a file, and makes the folders that lead to it. */
static inline void scratch_write_bytes(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *folder = strndup(path, slash - path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "we");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static inline void scratch_write(const char *path, const char *text)
{
    scratch_write_bytes(path, text, strlen(text));
}
