/* `troupe new`: writes out the project in template/. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "scheduler/base.h"

/* clang-format off */
static const struct template_file {
    const char *name;
    const char *text;
} files[] = {
    {".gitignore", (const char[]){
#embed "template/.gitignore" suffix(, 0)
    }},
    {"CMakeLists.txt", (const char[]){
#embed "template/CMakeLists.txt" suffix(, 0)
    }},
    {"README.md", (const char[]){
#embed "template/README.md" suffix(, 0)
    }},
    {"app.c", (const char[]){
#embed "template/app.c" suffix(, 0)
    }},
    {"app.proto", (const char[]){
#embed "template/app.proto" suffix(, 0)
    }},
    {"app.yaml", (const char[]){
#embed "template/app.yaml" suffix(, 0)
    }},
    {"run", (const char[]){
#embed "template/run" suffix(, 0)
    }},
    {"test.c", (const char[]){
#embed "template/test.c" suffix(, 0)
    }},
};
/* clang-format on */

/* Stands, within single quotes in a script, for the folder of this command. */
static const char placeholder[] = "@BIN@";

static void print_quoted(FILE *out, const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
}

static void print_text(FILE *out, const char *text)
{
    const char *gap = strstr(text, placeholder);
    if (gap) {
        char *command = realpath("/proc/self/exe", nullptr);
        fwrite(text, 1, (size_t)(gap - text), out);
        print_quoted(out, command ? dirname(command) : "/usr/local/bin");
        free(command);
    }
    fputs(gap ? gap + strlen(placeholder) : text, out);
}

static bool write_file(int folder, const struct template_file *file)
{
    bool is_script = strncmp(file->text, "#!", 2) == 0;
    int fd = openat(folder, file->name, O_WRONLY | O_CREAT | O_EXCL, is_script ? 0777 : 0666);
    if (fd < 0)
        return false;
    FILE *out = must(fdopen(fd, "w"));
    print_text(out, file->text);
    bool is_whole = !ferror(out);
    return fclose(out) == 0 && is_whole;
}

/* Hidden files, such as those of `git init`, may be there already. Sets errno. */
static bool is_empty(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.') {
            errno = ENOTEMPTY;
            return false;
        }
    return true;
}

static bool make_folders(char *path)
{
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    char *slash = strrchr(path, '/');
    if (errno != ENOENT || !slash || slash == path)
        return false;
    *slash = '\0';
    bool has_parent = make_folders(path);
    *slash = '/';
    return has_parent && (mkdir(path, 0777) == 0 || errno == EEXIST);
}

static int write_project(char *path)
{
    DIR *folder = make_folders(path) ? opendir(path) : nullptr;
    bool is_written = folder && is_empty(folder);
    /* Only a hidden file can exist by now, and the user's own is kept. */
    for (size_t i = 0; is_written && i < count_of(files); i++)
        is_written = write_file(dirfd(folder), &files[i]) || errno == EEXIST;
    if (is_written)
        printf("Wrote a project in %s. In that folder, ./run builds and starts it.\n", path);
    else
        fprintf(stderr, "troupe: cannot write a project in %s: %s\n", path, strerror(errno));
    if (folder)
        closedir(folder);
    return is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}

int new_main(int argc, char **argv)
{
    static const struct option known[] = {{"help", no_argument, nullptr, 'h'}, {}};
    int option = getopt_long(argc, argv, ":h", known, nullptr);
    if (option == 'h') {
        puts("Usage: troupe new DIR\n\n"
             "Writes a small project into DIR, which must be new or empty: a schema, a module, a\n"
             "configuration, a test and a README.\n\nOptions:\n"
             "  -h, --help  Show this help");
        return EXIT_SUCCESS;
    }
    if (option != -1)
        return unknown_option(argv, known);
    if (argc - optind != 1)
        return usage_error("new needs exactly one folder");
    return write_project(argv[optind]);
}
