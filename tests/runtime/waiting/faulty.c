/* A module that fails in the way that its scene's name says. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <troupe/troupe.h>

#define FRAME static __attribute__((noinline))

TRP_SCENE(Range, {});
TRP_ACTOR(Bomb, {});
TRP_VALUE(Dig, {});
TRP_POOL(diggers, .threads = 1);

static void *forbidden_page(void)
{
    return mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME void scribble(void)
{
    *(volatile char *)forbidden_page() = 1;
}

FRAME int recurse(const volatile int *depth)
{
    volatile int deeper[256] = {*depth + 1};
    return deeper[0] ? recurse(deeper) + deeper[0] : 0;
}

static trp_status dig(Dig *job)
{
    return recurse(&(int){1}) ? TRP_OK : TRP_FAILED;
}
TRP_JOB(Dig, diggers, dig, nullptr);

static trp_status explode(Bomb *self)
{
    const char *way = trp_scene_info_of(self)->name;
    TRP_TRY(trp_sleep_ms(1));
    if (strcmp(way, "scribble") == 0)
        scribble();
    else if (strcmp(way, "overflow") == 0)
        TRP_TRY(dig(nullptr));
    else if (strcmp(way, "job") == 0)
        TRP_TRY(trp_run_job(Dig, &(Dig){}));
    else if (strcmp(way, "jump") == 0)
        ((void (*)(void))forbidden_page())();
    else if (strcmp(way, "abort") == 0)
        abort();
    else if (strcmp(way, "bus") == 0)
        raise(SIGBUS);
    else if (strcmp(way, "illegal") == 0)
        raise(SIGILL);
    else if (strcmp(way, "damage") == 0) {
        ((void **)self)[-1] = forbidden_page();
        abort();
    }
    return TRP_OK;
}
TRP_ROUTINE(Bomb, explode);

static trp_status plant(Range *self)
{
    Bomb *bomb;
    TRP_TRY(trp_create(self, Bomb, &bomb, .id = 7));
    trp_go(bomb, explode);
    return TRP_OK;
}
TRP_SCENE_START(Range, plant);
