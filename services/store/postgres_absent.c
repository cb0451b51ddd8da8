/* In place of postgres.c, in a build without PostgreSQL. */
#include "scheduler/base.h"
#include "services/store/database.h"

trp_status trp__postgres_open(const struct database_options *, struct database **, trp_error *error)
{
    return trp__fail(error, TRP_INVALID_ARGUMENT, LEFT_OUT("POSTGRES"));
}
