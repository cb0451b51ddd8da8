# libFuzzer targets. Every build compiles them, and that of `./dev fuzz` links them as well.
add_compile_definitions(TRP_MESSAGES_ONLY)

add_library(fuzz_splitting OBJECT splitting.c)
target_link_libraries(fuzz_splitting PUBLIC troupe_io)

add_custom_target(fuzzers)
foreach(name frames handshake protobuf proxy websocket)
    if(TROUPE_SANITIZE MATCHES fuzzer)
        add_executable(fuzz_${name} ${name}.c)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz_${name} OBJECT ${name}.c)
    endif()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_splitting troupe_proto test_schemas)
    add_dependencies(fuzzers fuzz_${name})
endforeach()
