# One suite for both back ends. The environment says which one it runs on.
add_library(test_database OBJECT database.c)
target_include_directories(test_database PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_database PUBLIC Troupe::troupe PkgConfig::pq PkgConfig::sqlite)
set(fixtures FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_compile_definitions(test_database PRIVATE ${fixtures})

function(test_on_postgres name)
    add_test(NAME ${name}_postgres
             COMMAND bash ${PROJECT_SOURCE_DIR}/scripts/with_postgres.sh
                     $<TARGET_FILE:test_${name}> --jobs 4)
    set_tests_properties(${name}_postgres PROPERTIES TIMEOUT 300)
endfunction()

troupe_test(store
    SOURCES backup.c declarations.c failures.c files.c format.c locked_rows.c mistakes.c moves.c
            nodes.c outage_log.c pair.c routes.c saving.c servers.c shutdown.c simulated.c trades.c
            vault.c waking.c
    LIBRARIES test_cast test_node test_cast_messages test_database)
target_compile_definitions(test_store PRIVATE
    MODULES="${CMAKE_CURRENT_BINARY_DIR}" STORE_MANUAL="${PROJECT_SOURCE_DIR}/docs/store.md"
    POSTGRES_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/with_postgres.sh")
foreach(build PLAIN STORED WAKES)
    troupe_add_module(hermit_${build} SOURCES hermit.c)
    target_compile_definitions(hermit_${build} PRIVATE ${build})
    set_target_properties(hermit_${build} PROPERTIES
        OUTPUT_NAME hermit LIBRARY_OUTPUT_DIRECTORY ${build})
    add_dependencies(test_store hermit_${build})
endforeach()
test_on_postgres(store)

# The back ends by themselves, whose functions the shared library does not export.
troupe_test(backends SOURCES backend.c database.c migration.c tls_proxy.c ../support/node.c
    LIBRARIES troupe_services test_certificates PkgConfig::ssl)
target_compile_definitions(test_backends PRIVATE ${fixtures})
test_on_postgres(backends)

# The demo's accounts: in a node of the test's own, and through the command.
troupe_test(accounts SOURCES accounts.c
    LIBRARIES test_node test_wire test_world_messages test_database)
troupe_test(crashes SOURCES crashes.c LIBRARIES test_node test_world_messages test_database)
add_library(test_ordeal OBJECT collectors.c fleet.c network.c ordeal.c routes.c)
target_link_libraries(test_ordeal PRIVATE
    test_node test_world_messages test_database PkgConfig::criterion)
troupe_test(outages SOURCES outages.c stale_route.c
    LIBRARIES test_ordeal test_node test_world_messages test_database)
troupe_test(failover SOURCES failover.c ../services/etcd/process.c
    LIBRARIES test_ordeal test_node test_world_messages test_database)
set_tests_properties(failover PROPERTIES DISABLED ON) # It runs only on PostgreSQL.
target_compile_definitions(test_failover PRIVATE ETCD_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/etcd.sh")
troupe_add_module(witness SOURCES witness.c)
troupe_add_messages(witness NAME world PROTOS ${PROJECT_SOURCE_DIR}/examples/world/world.proto)
target_include_directories(witness PRIVATE ${PROJECT_SOURCE_DIR}/examples/world)
foreach(test test_ordeal test_outages test_failover)
    target_compile_definitions(${test} PRIVATE WITNESS_MODULE="$<TARGET_FILE:witness>")
    add_dependencies(${test} witness)
endforeach()
foreach(test test_accounts test_crashes test_ordeal test_outages test_failover)
    target_compile_definitions(${test} PRIVATE
        TRP_MESSAGES_ONLY TROUPE="$<TARGET_FILE:troupe_cli>" WORLD_MODULE="$<TARGET_FILE:world>")
    add_dependencies(${test} world troupe_cli)
endforeach()
if(TROUPE_SANITIZE)
    set_tests_properties(outages PROPERTIES DISABLED ON) # For its time. It can be run by hand.
else()
    test_on_postgres(crashes)
    test_on_postgres(failover)
endif()
