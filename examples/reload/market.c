/* Markets whose criers call out prices. While it runs, change market.yaml, prices.txt or this file
 * and rebuild, then type `reload`. The count of cries goes on, because it lives in the scene. */
#include <stdlib.h>
#include <string.h>

#include "market.troupe.h"

TRP_SCENE(Market, {
    trp_coroutine crier;
    unsigned cries;
});

TRP_SETTINGS(Market__Settings);
TRP_SCENE_SETTINGS(Market, Market__Stall);

TRP_TABLE(Prices, {
    unsigned count;
    struct ware {
        char name[32];
        unsigned long price;
    } wares[100];
});

static bool parse_ware(const char *line, struct ware *ware)
{
    char digits[10], extra;
    if (sscanf(line, "%31s %9[0-9] %c", ware->name, digits, &extra) != 2)
        return false;
    ware->price = strtoul(digits, nullptr, 10);
    return true;
}

static trp_status read_prices(Prices *prices, trp_loading *loading, const char *path, FILE *file)
{
    char line[128];
    for (unsigned number = 1; fgets(line, sizeof line, file); number++) {
        if (line[strspn(line, " \t\r\n")] == '\0')
            continue;
        if (prices->count == sizeof prices->wares / sizeof *prices->wares)
            return trp_loading_fail(loading, "%s: more than %u wares", path, prices->count);
        if (!parse_ware(line, &prices->wares[prices->count++]))
            return trp_loading_fail(loading, "%s:%u: expected a name and a price", path, number);
    }
    return prices->count ? TRP_OK : trp_loading_fail(loading, "%s: nothing for sale", path);
}

static trp_status load_prices(Prices *prices, trp_loading *loading)
{
    const char *path = trp_settings(Market__Settings)->price_list;
    FILE *file;
    TRP_TRY(trp_loading_open(loading, path, &file));
    trp_status status = read_prices(prices, loading, path, file);
    fclose(file);
    return status;
}
TRP_TABLE_SOURCE(Prices, load_prices, nullptr);

static trp_status cry(Market *self)
{
    for (;;) {
        /* Asked for afresh each time round, since a reload during the sleep frees them. */
        const Prices *prices = trp_table(Prices);
        const Market__Stall *stall = trp_scene_settings(self, Market__Stall);
        const struct ware *ware = &prices->wares[self->cries++ % prices->count];
        trp_log(TRP_INFO, "%s, cry %u: %s for %lu %s!", trp_scene_info_of(self)->name, self->cries,
                ware->name, ware->price * (100 + stall->markup_percent) / 100,
                trp_settings(Market__Settings)->currency);
        TRP_TRY(trp_sleep_ms(stall->cry_every_ms));
    }
}
TRP_ROUTINE(Market, cry);

/* A coroutine that never returns would stay in the old code, so a reload starts it again. */
static trp_status hire_crier(Market *self)
{
    trp_cancel(self->crier);
    self->crier = trp_go(self, cry);
    return TRP_OK;
}
TRP_SCENE_START(Market, hire_crier);
TRP_LOAD(Market, hire_crier);
