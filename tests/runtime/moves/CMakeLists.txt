troupe_test(moves
    SOURCES clients.c draining.c failures.c luggage.c meddling.c memory.c nomad.c order.c
            reloading.c routed_from.c
    LIBRARIES test_cast test_node test_wire test_cast_messages)
