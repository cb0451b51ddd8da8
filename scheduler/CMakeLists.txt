troupe_layer(scheduler
    SOURCES backtrace.c base.c clock.c cpus.c fiber.c json.c log.c mailbox.c mappings.c pool.c post.c table.c
            spelling.c thread.c timers.c worker.c
    LIBRARIES PkgConfig::ck PkgConfig::hwloc PkgConfig::jansson PkgConfig::xxhash Threads::Threads
              ${BOOST_CONTEXT_LIBRARY}
              ${UNISTRING_LIBRARY})
