/* A bad reload is refused by name, changes nothing and leaks nothing. */
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rig.h"
#include "scheduler/mapping_table.h"

/* A count may include a file in /proc that a worker reads while it allocates a stack. */
static size_t descriptors(void)
{
    glob_t found;
    CHECK_EQ(glob("/proc/self/fd/*", GLOB_NOSORT, nullptr, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static size_t mappings_of_modules(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    cr_assert_not_null(maps);
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, "memfd:lib") != nullptr;
    fclose(maps);
    return count;
}

static void set_up(void)
{
    rig_prepare();
    rig_start((trp_node_options){});
    /* Whatever is refused, this good module and these good values must not be taken either. */
    install("side2", "libside.so");
    configure("", "settings: { level: 1 }");
    write_file("scores", "6");
}

TestSuite(refusals, .init = set_up, .fini = rig_remove, .timeout = 120);

static void refuse_file(const char *file, const char *reason)
{
    size_t open_before = descriptors(), mapped_before = mappings_of_modules();
    trp_reload_report report;
    CHECK_EQ(trp_node_reload(test_node, file, &report), TRP_INVALID_ARGUMENT);
    cr_expect(strstr(report.error.text, reason), "\n   got %s\nwanted %s", report.error.text,
              reason);
    AWAIT(descriptors() <= open_before);
    CHECK_EQ(mappings_of_modules(), mapped_before);

    Game__Answer answer = ask();
    CHECK(answer.version == 1 && answer.level == 0 && answer.score == 5);
    CHECK(ask_side().version == 1 && room(0).loads == 0);
    AWAIT(log_count(report.error.text));
}

static void refuse(const char *reason)
{
    refuse_file(nullptr, reason);
}

static void refuse_build(const char *build, const char *reason)
{
    install(build, "libgame.so");
    refuse(reason);
}

Test(refusals, nearly_full_table_of_mappings)
{
    struct mapping_filler filler = fill_mapping_table(12000);
    refuse("vm.max_map_count is ");
    munmap(filler.start, filler.size);
    reload(nullptr);
}

Test(refusals, missing_file)
{
    refuse_file("next/libgame.so", "cannot read next/libgame.so: No such file");
    refuse_file("./scores", "no module has the file name \"scores\"");
    CHECK_EQ(unlink("libside.so"), 0);
    refuse("cannot read ./libside.so: No such file");
    CHECK_EQ(mkfifo("libside.so", 0600), 0);
    refuse("cannot read ./libside.so: it is not a file");
}

Test(refusals, truncated_or_half_written_file)
{
    size_t size = install("game2", "libgame.so");
    const size_t cuts[] = {size - 100, size / 2, 4096, 64, 0};
    for (size_t i = 0; i < sizeof cuts / sizeof *cuts; i++) {
        CHECK_EQ(truncate("libgame.so", cuts[i]), 0);
        refuse("./libgame.so is not a whole shared object");
        CHECK_EQ(truncate("libgame.so", size), 0);
        refuse("./libgame.so is not a whole shared object");
    }
}

Test(refusals, module_for_another_processor)
{
    const off_t fields[] = {offsetof(Elf64_Ehdr, e_machine), EI_CLASS};
    const uint8_t foreign[] = {EM_SPARC, ELFCLASS32};
    for (size_t i = 0; i < sizeof foreign; i++) {
        install("game2", "libgame.so");
        int file = open("libgame.so", O_WRONLY);
        CHECK(pwrite(file, &foreign[i], 1, fields[i]) == 1 && close(file) == 0);
        refuse("./libgame.so was built for another processor architecture");
    }
}

Test(refusals, faulty_module_and_then_a_good_one)
{
    refuse_build("unresolved", "cannot load ./libgame.so: undefined symbol: nowhere_defined");
    refuse_build("future", "./libgame.so was built for ABI version");
    refuse_build("rival", "./libgame.so: game.Spare and game.Rival both have the opcode 105");
    refuse_build("wider", "./libgame.so: the message game.Answer differs");
    refuse_build("reshaped", "./libgame.so: the type Tally (game.h:");
    refuse_build("saved", "the type Pebble is already loaded without TRP_SAVED");
    install("game2", "libgame.so");
    CHECK_EQ(reload(nullptr).number, 1);
    CHECK(ask().version == 2 && ask_side().version == 2);
}

Test(refusals, bad_settings_or_file)
{
    install("game2", "libgame.so");
    configure("", "settings: { level: high }");
    refuse("game.yaml:4: settings.level: expected a whole number");
    configure("settings: { lamp: 1 }", "settings: { level: 1 }");
    refuse("game.yaml:3: scenes.room.settings.lamp: unknown key");
    configure("", "setings: { level: 1 }");
    refuse("game.yaml:4: setings: unknown key");
    CHECK_EQ(unlink("game.yaml"), 0);
    refuse("game.yaml: cannot read");
}

Test(refusals, failing_table)
{
    install("game2", "libgame.so");
    write_file("scores", "");
    refuse("no score (loading the table Scores)");
}

Test(refusals, none_in_a_hundred_good_reloads_which_hold_no_descriptor)
{
    size_t open_before = descriptors();
    for (int i = 0; i < 100; i++) {
        int version = i % 3 ? 1 : 2; /* Descriptors alternate, so the versions must not. */
        reload_game(version == 1 ? "game1" : "game2");
        CHECK_EQ(ask().version, version);
    }
    AWAIT(descriptors() <= open_before);
}
