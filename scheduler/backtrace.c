#include "scheduler/backtrace.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

#include "scheduler/base.h"

struct walk {
    struct backtrace *backtrace;
    int count;
};

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    int interrupted;
    uintptr_t next = _Unwind_GetIPInfo(context, &interrupted);
    if (!interrupted && !walk->count)
        return _URC_NO_REASON; /* Still in the signal's own handler. */
    if (!next)
        return _URC_END_OF_STACK;
    /* A return address may already belong to the next line or function.
     * NOLINTNEXTLINE(performance-no-int-to-ptr) */
    walk->backtrace->frames[walk->count++] = (const void *)(next - !interrupted);
    return walk->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void trp__backtrace_take(struct backtrace *backtrace)
{
    *backtrace = (struct backtrace){};
    _Unwind_Backtrace(note_frame, &(struct walk){backtrace, 0});
}

static const struct link_map *object_holding(const void *address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : nullptr;
}

static const char *path_of(const struct link_map *object)
{
    return object->l_name[0] ? object->l_name : "/proc/self/exe";
}

/* A module is loaded through a link in /proc, which leads to "/memfd:NAME (deleted)". */
struct code_name trp__file_holding(const void *address)
{
    const struct link_map *object = object_holding(address);
    const char *path = object ? path_of(object) : "?";
    char target[PATH_MAX] = "";
    if (strncmp(path, "/proc/", strlen("/proc/")) == 0 &&
        readlink(path, target, sizeof target - 1) > 0)
        path = target;
    const char *file = basename(path), *end = strstr(file, " (deleted)") ?: strchr(file, '\0');
    if (strncmp(file, "memfd:", strlen("memfd:")) == 0)
        file += strlen("memfd:");
    struct code_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)(end - file), file);
    return name;
}

static bool read_section(int file, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section)
{
    return index < header->e_shnum &&
           pread(file, section, sizeof *section,
                 (off_t)(header->e_shoff + index * sizeof *section)) == sizeof *section;
}

/* Where the name of the function at `offset` is among the table's strings, or 0. */
static size_t find_symbol(int file, const ElfW(Shdr) * table, uintptr_t offset)
{
    ElfW(Sym) symbols[128];
    for (size_t done = 0; done < table->sh_size; done += sizeof symbols) {
        ssize_t size = pread(file, symbols, MIN(sizeof symbols, table->sh_size - done),
                             (off_t)(table->sh_offset + done));
        if (size <= 0)
            break;
        for (size_t i = 0; i < (size_t)size / sizeof *symbols; i++)
            if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
                offset - symbols[i].st_value < symbols[i].st_size)
                return symbols[i].st_name;
    }
    return 0;
}

/* From the file, since dladdr knows only exported functions, and handlers are static. `name` must
 * be zeroed. */
static bool read_function_name(int file, uintptr_t offset, char *name, size_t size)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) table, strings;
    if (pread(file, &header, sizeof header, 0) != sizeof header)
        return false;
    for (size_t i = 0; read_section(file, &header, i, &table); i++) {
        bool has_symbols = table.sh_type == SHT_SYMTAB || table.sh_type == SHT_DYNSYM;
        size_t position = has_symbols ? find_symbol(file, &table, offset) : 0;
        if (position && read_section(file, &header, table.sh_link, &strings))
            return pread(file, name, size - 1, (off_t)(strings.sh_offset + position)) > 0;
    }
    return false;
}

struct code_name trp__frame_describe(const void *frame)
{
    const struct link_map *object = object_holding(frame);
    uintptr_t offset = (uintptr_t)frame - (object ? object->l_addr : 0);
    char function[128] = "";
    int file = object ? open(path_of(object), O_RDONLY | O_CLOEXEC) : -1;
    bool named = file >= 0 && read_function_name(file, offset, function, sizeof function);
    if (file >= 0)
        close(file);
    struct code_name name;
    snprintf(name.text, sizeof name.text, "%s (%.100s+%#" PRIxPTR ")", named ? function : "?",
             trp__file_holding(frame).text, offset);
    return name;
}
