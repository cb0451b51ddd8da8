#include "runtime/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scheduler/base.h"
#include "scheduler/mappings.h"

/* Room for a descriptor's path, and two characters for each bit of an inode's number. */
enum {
    NAME_BYTES = 64 + 2 * 64
};

static trp_status copy_to_memory(const char *path, int file, int *copy, trp_error *error)
{
    struct stat before, after;
    bool opened = file >= 0 && fstat(file, &before) == 0;
    if (opened && !S_ISREG(before.st_mode))
        return trp__fail(error, TRP_INVALID_ARGUMENT, "cannot read %s: it is not a file", path);
    ssize_t copied = opened && (*copy = memfd_create(basename(path), MFD_CLOEXEC)) >= 0 ? 1 : -1;
    while (copied > 0)
        copied = sendfile(*copy, file, nullptr, 1 << 30);
    if (copied < 0 || fstat(file, &after) != 0)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "cannot read %s: %s", path, strerror(errno));
    if (before.st_size != after.st_size || before.st_mtim.tv_sec != after.st_mtim.tv_sec ||
        before.st_mtim.tv_nsec != after.st_mtim.tv_nsec)
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s is still being written", path);
    return TRP_OK;
}

/* A linker writes it last, at the end of the file. One that was given its full size first has zeros
 * there until then. */
static bool has_section_table(int file, const ElfW(Ehdr) * header)
{
    ElfW(Shdr) last;
    off_t offset = (off_t)(header->e_shoff + (header->e_shnum - 1U) * sizeof last);
    return header->e_shnum == 0 ||
           (pread(file, &last, sizeof last, offset) == sizeof last && last.sh_type != SHT_NULL);
}

/* dlopen maps segments without checking that the file holds them, and dies of SIGBUS. */
static bool has_segments(int file, const ElfW(Ehdr) * header)
{
    uint64_t size = (uint64_t)lseek(file, 0, SEEK_END);
    for (size_t i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        off_t offset = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment ||
            segment.p_offset + segment.p_filesz > size)
            return false;
    }
    return true;
}

/* dlopen passes over a file for another processor, and then reports that it found none. */
static bool is_for_this_processor(const ElfW(Ehdr) * header)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for our own header. */
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    return header->e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] &&
           header->e_machine == __ehdr_start.e_machine;
}

static trp_status check_elf(const char *path, int file, trp_error *error)
{
    ElfW(Ehdr) header;
    bool is_elf = pread(file, &header, sizeof header, 0) == sizeof header &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
    if (is_elf && !is_for_this_processor(&header))
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "%s was built for another processor architecture; rebuild it", path);
    if (!is_elf || !has_section_table(file, &header) || !has_segments(file, &header))
        return trp__fail(error, TRP_INVALID_ARGUMENT, "%s is not a whole shared object", path);
    return TRP_OK;
}

/* dlopen gives the old code for a name that it knows, and descriptors are reused. So when the plain
 * name is taken, this spells out the copy's inode in steps that lead nowhere: "./" and "/". */
static int name_copy(int copy, char name[NAME_BYTES])
{
    int folder_length = sprintf(name, "/proc/%d/fd/", getpid());
    char *end = name + folder_length;
    sprintf(end, "%d", copy);
    void *namesake = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    struct stat status;
    if (namesake && fstat(copy, &status) == 0)
        for (uint64_t bits = status.st_ino; bits; bits >>= 1)
            end = stpcpy(end, bits & 1 ? "./" : "/");
    if (namesake)
        dlclose(namesake);
    return (int)(end - name) + sprintf(end, "%d", copy);
}

static trp_status link_copy(const char *path, struct loaded_module *loaded, trp_error *error)
{
    TRP_TRY(check_elf(path, loaded->copy, error));

    /* The descriptor stays open while the module is in use, so that debuggers can read it. */
    char name[NAME_BYTES];
    int name_length = name_copy(loaded->copy, name);
    loaded->library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!loaded->library) {
        const char *reason = dlerror();
        bool named = strncmp(reason, name, (size_t)name_length) == 0;
        return trp__fail(error, TRP_INVALID_ARGUMENT, "cannot load %s: %s", path,
                         named ? reason + name_length + strlen(": ") : reason);
    }

    const trp_module *module = dlsym(loaded->library, "trp_module_entry");
    if (!module)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "%s is not a Troupe module; build it with troupe_add_module", path);
    if (module->abi_version != TRP_ABI_VERSION)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "%s was built for ABI version %u, but this is %u; rebuild it", path,
                         module->abi_version, TRP_ABI_VERSION);
    loaded->module = *module;
    return TRP_OK;
}

/* A module's mappings last until the node stops, so modules leave a second reserve, for stacks.
 * Stacks that have filled the table for now do not prevent a reload, which may end their waits. */
static trp_status check_free_mappings(const char *path, trp_error *error)
{
    struct mapping_usage usage = trp__mappings_measure_usage();
    if (usage.free_count > usage.reserve / 2 &&
        usage.free_count + usage.stack_count > 2 * usage.reserve)
        return TRP_OK;
    return trp__fail(error, TRP_INVALID_ARGUMENT,
                     "cannot load %s: the process has %" PRId64
                     " memory mappings, and vm.max_map_count is %" PRId64
                     "; raise that, or restart the node",
                     path, usage.limit - usage.free_count, usage.limit);
}

trp_status trp__module_load(const char *path, struct loaded_module *loaded, trp_error *error)
{
    *loaded = (struct loaded_module){.copy = -1};
    TRP_TRY(check_free_mappings(path, error));
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    trp_status status = copy_to_memory(path, file, &loaded->copy, error);
    if (file >= 0)
        close(file);
    if (status == TRP_OK)
        status = link_copy(path, loaded, error);
    if (status != TRP_OK)
        trp__module_unload(loaded);
    return status;
}

void trp__module_unload(struct loaded_module *loaded)
{
    if (loaded->library)
        dlclose(loaded->library);
    trp__module_retire(loaded);
}

void trp__module_retire(struct loaded_module *loaded)
{
    if (loaded->copy >= 0)
        close(loaded->copy);
    loaded->copy = -1;
}
