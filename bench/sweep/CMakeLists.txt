add_executable(troupe-sweep crowds.c holdings.c idle.c latency.c main.c traffic.c
    ${PROJECT_SOURCE_DIR}/cli/allocator.c)
target_link_libraries(troupe-sweep PRIVATE troupe_bench troupe_allocator)
set_target_properties(troupe-sweep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
troupe_strict(troupe-sweep)
