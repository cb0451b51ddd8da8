/* A module whose scenes never finish starting. */
#include <stdio.h>
#include <unistd.h>

#include <troupe/troupe.h>

TRP_SCENE(Failing, { int unused; });
TRP_SCENE(Stuck, { int unused; });

static trp_status fail(Failing *)
{
    return TRP_FAILED;
}
TRP_SCENE_START(Failing, fail);

static trp_status block_the_worker(Stuck *)
{
    fputs("stuck for good\n", stderr);
    for (;;)
        pause();
}
TRP_SCENE_START(Stuck, block_the_worker);
