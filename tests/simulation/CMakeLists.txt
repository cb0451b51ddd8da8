if(TROUPE_SANITIZE STREQUAL thread)
    return() # It has one thread.
endif()

add_executable(simulate cluster.c group_outage.c ledger.c main.c node_loss.c walker.c world.c)
troupe_add_messages(simulate NAME swarm PROTOS swarm.proto)
target_include_directories(simulate PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulate PRIVATE test_node test_sanitizers troupe_allocator)

# Fixed seeds, so that CI says the same each time. `./dev simulate` tries others.
set(runs 576)
if(TROUPE_SANITIZE)
    set(runs 48)
endif()
add_test(NAME simulation COMMAND simulate ${runs} 1)
math(EXPR third "${runs} / 3")
math(EXPR few "${runs} / 48")
add_test(NAME simulation_of_3_nodes COMMAND simulate ${third} 1 3)
add_test(NAME simulation_of_32_nodes COMMAND simulate ${few} 1 32)
math(EXPR some "${runs} / 8 + 10")
add_test(NAME simulation_of_elastic_nodes COMMAND simulate ${some} 1 4 elastic)
set_tests_properties(simulation simulation_of_3_nodes simulation_of_32_nodes
    simulation_of_elastic_nodes PROPERTIES TIMEOUT 300)
