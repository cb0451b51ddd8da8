troupe_test(config SOURCES config.c LIBRARIES troupe_services)

add_library(test_wire OBJECT wire.c)
target_include_directories(test_wire PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_wire PUBLIC Troupe::troupe PkgConfig::openssl PkgConfig::ssl)

add_library(test_probe_messages OBJECT)
troupe_add_messages(test_probe_messages NAME probe PROTOS probe.proto)

troupe_test(services
    SOURCES frames.c node.c pressure.c probe.c sessions.c signals.c
    LIBRARIES test_node test_wire test_probe_messages)

target_compile_definitions(test_services PRIVATE
    WORLD_MODULE="$<TARGET_FILE:world>" PLAIN_LIBRARY="$<TARGET_FILE:test_plain_library>")
add_dependencies(test_services world test_plain_library)

troupe_test(id_blocks SOURCES id_blocks.c LIBRARIES test_node $<COMPILE_ONLY:troupe_services>)
target_compile_definitions(test_id_blocks PRIVATE WORLD_MODULE="$<TARGET_FILE:world>")
add_dependencies(test_id_blocks world troupe_services)

# A shared object that is not a module.
file(CONFIGURE OUTPUT plain_library.c CONTENT "int plain;\n")
add_library(test_plain_library MODULE ${CMAKE_CURRENT_BINARY_DIR}/plain_library.c)

add_library(test_settings_messages OBJECT)
troupe_add_messages(test_settings_messages
    NAME settings PROTOS settings.proto IMPORT_DIRS ../proto/schemas)
troupe_test(settings SOURCES settings.c LIBRARIES test_node test_settings_messages)

add_subdirectory(etcd)
add_subdirectory(gate)
add_subdirectory(reload)
add_subdirectory(cluster)
add_subdirectory(admin)
add_subdirectory(elastic)
