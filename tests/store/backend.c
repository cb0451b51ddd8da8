#include "backend.h"

#include "support/scratch.h"

void backend_set_up(void)
{
    scratch_enter();
    CHECK_EQ(mkdir("data", 0700), 0);
    database_setting();
}

void backend_tear_down(void)
{
    database_disconnect();
    scratch_remove();
}

trp_status backend_try_open(const char *url, struct database **database, trp_error *error)
{
    struct database_options options = {
        .location = url ?: database_get_location(), .timeout_ms = 20000, .may_create = true};
    return (on_postgres() ? trp__postgres_open : trp__sqlite_open)(&options, database, error);
}

struct database *backend_open(const char *url)
{
    struct database *database;
    trp_error error;
    if (backend_try_open(url, &database, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
    return database;
}
