troupe_test(cpus SOURCES cpus.c LIBRARIES troupe_scheduler)
troupe_test(scheduler
    SOURCES fiber.c mailbox.c table.c timers.c worker.c
    LIBRARIES troupe_scheduler)
troupe_test(mappings SOURCES mappings.c LIBRARIES test_node)
