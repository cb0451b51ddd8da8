troupe_test(deal SOURCES deal.c eviction.c LIBRARIES troupe_services)
troupe_test(realm
    SOURCES drain.c leases.c owners.c partitions.c realm.c scenes.c successors.c
    LIBRARIES test_cast test_node test_cast_messages)
