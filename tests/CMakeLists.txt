pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
target_include_directories(PkgConfig::criterion INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/support/analysis)

# Compiling the tests takes longer than running them. Lines are enough for a stack trace, and a
# sanitizer sees no less in code that is optimised less. Troupe's own code is not affected.
if(CMAKE_BUILD_TYPE STREQUAL Release)
    add_compile_options(-g1)
endif()
if(TROUPE_SANITIZE)
    add_compile_options(-Og)
endif()

add_library(test_sanitizers OBJECT support/sanitizers.c)

include(support/certificates.cmake)

add_library(test_node OBJECT support/node.c)
target_include_directories(test_node PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_node PUBLIC Troupe::troupe)

# troupe_test(NAME SOURCES file... [LIBRARIES library...])
#
# One Criterion executable, test_NAME, run by ctest as NAME. Its sources include the helpers in
# this folder as "support/...".
function(troupe_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(test_${name} ${arg_SOURCES})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE
        ${arg_LIBRARIES} test_sanitizers PkgConfig::criterion troupe_allocator)
    add_test(NAME ${name} COMMAND test_${name} --jobs 2)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(scheduler)
add_subdirectory(proto)
add_subdirectory(io)
add_subdirectory(runtime)
add_subdirectory(simulation)
add_subdirectory(client)
add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(services)
add_subdirectory(store)
add_subdirectory(examples)
add_subdirectory(outside)
add_subdirectory(fuzz)
