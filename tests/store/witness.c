/* Loaded beside the demo, it logs when a player is alive in two places. Each live one holds a lock
 * on a file in the working directory, which the kernel lifts if its node is killed.
 *
 * A cluster with failover may replace a player whose node is paused or cut off. The old one then
 * loses its file, and counts as a second owner only if it ever runs again. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "world.h"

TRP_COMPONENT(Deed, {
    trp_id player;
    int file;
});
TRP_TRANSIENT(Deed);

/* It changes on every tick, so that a player who is not collecting has something to save. */
TRP_COMPONENT(TickCounter, { World__Purse state; });
TRP_SAVED(TickCounter, state);

static trp_status count_tick(TickCounter *self)
{
    self->state.coins++;
    rmdir(getenv("TICK_REQUEST") ?: ""); /* Tells a test that waits for a tick. */
    return TRP_OK;
}
TRP_UPDATE(TickCounter, count_tick);

static void testify(const Deed *deed)
{
    trp_log(TRP_ERROR, "player %" PRIu64 " is alive twice", deed->player);
}

static bool is_paused(long process)
{
    char path[32], state = 0;
    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    (void)!fscanf(file, "%*d (%*[^)]) %c", &state);
    fclose(file);
    return state == 'T';
}

static bool is_cut_off(long process)
{
    char marker[32];
    snprintf(marker, sizeof marker, "%ld.cut", process);
    return access(marker, F_OK) == 0;
}

/* Gives 0, or else the process that has the lock. Its length says which that is. */
static long lock(Deed *deed, const char *name)
{
    struct flock range = {.l_type = F_WRLCK, .l_len = getpid()};
    if ((deed->file = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
        abort();
    if (fcntl(deed->file, F_OFD_SETLK, &range) == 0)
        return 0;
    (void)!fcntl(deed->file, F_OFD_GETLK, &range);
    return range.l_len;
}

static trp_status take_deed(Player *self)
{
    Deed *deed;
    if (trp_add(self, Deed, &deed) != TRP_OK ||
        (!trp_get(self, TickCounter) && trp_add(self, TickCounter, nullptr) != TRP_OK))
        abort();
    deed->player = trp_id_of(self);
    char name[32];
    snprintf(name, sizeof name, "%" PRIu64 ".deed", deed->player);
    long holder = lock(deed, name);
    if (holder && (is_paused(holder) || is_cut_off(holder))) {
        close(deed->file);
        unlink(name);
        holder = lock(deed, name);
    }
    if (holder)
        testify(deed);
    return TRP_OK;
}
TRP_DESERIALIZE(Player, take_deed);

static trp_status check_deed(Deed *self)
{
    struct stat file;
    if (fstat(self->file, &file) != 0 || file.st_nlink == 0)
        testify(self);
    return TRP_OK;
}
TRP_UPDATE(Deed, check_deed);

static trp_status give_up(Deed *self)
{
    check_deed(self);
    close(self->file);
    return TRP_OK;
}
TRP_DESTROY(Deed, give_up);
