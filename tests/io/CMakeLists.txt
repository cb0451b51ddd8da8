add_library(test_rig OBJECT rig.c)
target_link_libraries(test_rig PUBLIC troupe_io PkgConfig::criterion)

troupe_test(io
    SOURCES address.c buffer.c frame.c listener.c poller.c random_use.c stream.c tickets.c
            turns.c
    LIBRARIES test_certificates test_rig)
