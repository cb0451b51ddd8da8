# These tests have no runtime.
add_compile_definitions(TRP_MESSAGES_ONLY)

add_library(test_shop OBJECT)
troupe_add_messages(test_shop NAME shop PROTOS shop.proto)
troupe_test(client
    SOURCES calls.c connection.c server.c
    LIBRARIES troupe_client test_rig test_shop)

if(TARGET robots)
    set(world ${PROJECT_SOURCE_DIR}/examples/world)
    add_library(test_world_messages OBJECT)
    troupe_add_messages(test_world_messages NAME world PROTOS ${world}/world.proto)
    troupe_test(robots
        SOURCES robots.c ${world}/robots_histogram.c
        LIBRARIES test_rig test_world_messages)
    target_include_directories(test_robots PRIVATE ${world})
    target_compile_definitions(test_robots PRIVATE ROBOTS="$<TARGET_FILE:robots>")
    add_dependencies(test_robots robots)
endif()
