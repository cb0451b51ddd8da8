# End to end: each script drives the built command as a user would.
troupe_add_module(troubled SOURCES troubled.c)
troupe_add_module(counter SOURCES counter.c PROTOS counter.proto)
troupe_add_module(id_logger SOURCES id_logger.c)
add_subdirectory(embedder)

set(world_dir ${PROJECT_SOURCE_DIR}/examples/world)
add_executable(onlooker onlooker.c)
troupe_add_messages(onlooker NAME world PROTOS ${world_dir}/world.proto)
target_link_libraries(onlooker PRIVATE Troupe::troupe)

# A second build of the demo, from a copy of its source with another greeting.
get_target_property(world_sources world SOURCES)
list(FILTER world_sources EXCLUDE REGEX /)
foreach(source IN LISTS world_sources)
    add_custom_command(OUTPUT world_${source} DEPENDS ${world_dir}/${source} VERBATIM
        COMMAND sed "s/Welcome to the world/Welcome back/" ${world_dir}/${source} > world_${source})
endforeach()
list(TRANSFORM world_sources PREPEND world_)
troupe_add_module(next_world SOURCES ${world_sources})
troupe_add_messages(next_world NAME world PROTOS ${world_dir}/world.proto)
target_include_directories(next_world PRIVATE ${world_dir})
target_link_libraries(next_world PRIVATE ${SODIUM_LIBRARY} ${UNISTRING_LIBRARY})
set_target_properties(next_world PROPERTIES OUTPUT_NAME world LIBRARY_OUTPUT_DIRECTORY next)

troupe_add_module(mirror SOURCES mirror.c PROTOS mirror.proto
                  IMPORT_DIRS . ../proto/schemas)

troupe_add_module(crowd SOURCES crowd.c)
troupe_add_module(next_crowd SOURCES crowd.c)
target_compile_definitions(next_crowd PRIVATE EVERYONE_LOADS)
set_target_properties(next_crowd PROPERTIES OUTPUT_NAME crowd LIBRARY_OUTPUT_DIRECTORY next)

set(scripts chat cluster descriptors drain usage configuration signals private_files demo ctl inside reload_crowd reload_under_load resources)
# A sanitized library cannot serve a project that is built without the sanitizer.
if(NOT TROUPE_SANITIZE)
    list(APPEND scripts call exports fetch install new readme tutorial watch chat_faults)
    find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
    if(DPKG_SHLIBDEPS)
        list(APPEND scripts package)
    endif()
endif()

foreach(script IN LISTS scripts)
    add_test(NAME cli_${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND bash tests/cli/${script}.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(cli_${script} PROPERTIES TIMEOUT 300)
endforeach()
set(elastic_scripts elastic_restarts)
if(NOT TROUPE_SANITIZE) # For their time. They can be run by hand.
    list(APPEND elastic_scripts elastic_demo elastic_outages elastic_refusals elastic_saves
         rolling_restarts)
endif()
foreach(script IN LISTS elastic_scripts ITEMS id_reservation start_retries store_marker)
    add_test(NAME cli_${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND bash scripts/with_postgres.sh bash tests/cli/${script}.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(cli_${script} PROPERTIES TIMEOUT 300)
endforeach()
set_tests_properties(cli_inside PROPERTIES SKIP_RETURN_CODE 77)
if(TEST cli_fetch)
    # It compiles all of Troupe, so it starts first and fewer tests run beside it.
    set_tests_properties(cli_fetch PROPERTIES COST 100 PROCESSORS 2 TIMEOUT 600)
endif()
