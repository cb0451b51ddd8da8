target_sources(troupe_services PRIVATE
    clerk.c committer.c committer_query.c committer_thread.c courier.c database.c deferral.c idle.c
    load.c migration.c outage.c ownership.c request.c sqlite.c sqlite_files.c stragglers.c trade.c
    transaction.c waker.c)
if(TROUPE_POSTGRES)
    target_sources(troupe_services PRIVATE postgres.c)
else()
    target_sources(troupe_services PRIVATE postgres_absent.c)
endif()
