# A program that embeds a node, and a module that brings it down.
troupe_add_module(faulty SOURCES faulty.c)
add_executable(doomed doomed.c)
target_link_libraries(doomed PRIVATE Troupe::troupe test_sanitizers troupe_allocator)
target_compile_definitions(doomed PRIVATE MODULE="$<TARGET_FILE:faulty>")

troupe_test(waiting
    SOURCES awaits.c call_all.c clocks.c coroutines.c cycles.c faults.c jobs.c locks.c
            outside.c stalls.c
    LIBRARIES test_cast test_node test_cast_messages)
add_dependencies(test_waiting doomed faulty)
target_compile_definitions(test_waiting PRIVATE DOOMED="$<TARGET_FILE:doomed>")
