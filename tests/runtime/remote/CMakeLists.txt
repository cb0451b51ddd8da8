troupe_test(remote
    SOURCES client_calls.c groups.c redirects.c transfers.c ../../services/elastic/realm.c
    LIBRARIES test_cast test_node test_wire test_cast_messages)
