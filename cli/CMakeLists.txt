add_executable(troupe_cli
    allocator.c call.c console.c conversation.c ctl.c json_read.c main.c new.c node.c phrases.c
    printable.c signals.c table.c views.c watch.c)
add_executable(Troupe::cli ALIAS troupe_cli)
set_target_properties(troupe_cli PROPERTIES
    OUTPUT_NAME troupe
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_definitions(troupe_cli PRIVATE TROUPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(troupe_cli PRIVATE troupe_bench Troupe::troupe PkgConfig::jansson troupe_allocator)
# The library hides its helpers, so the command takes its own copy of the few that it uses.
target_link_libraries(troupe_cli PRIVATE troupe_proto troupe_scheduler PkgConfig::sodium)
troupe_strict(troupe_cli)
