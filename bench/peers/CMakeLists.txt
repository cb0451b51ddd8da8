# bench_peer(NAME source...)
#
# A contestant other than Troupe, built as bin/peers/NAME, where troupe-compare looks for it.
function(bench_peer name)
    add_executable(peer_${name} ${ARGN})
    target_link_libraries(peer_${name} PRIVATE bench_harness troupe_allocator)
    set_target_properties(peer_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/peers)
endfunction()

bench_peer(limit limit.c limit_workers.c)
target_link_libraries(peer_limit PRIVATE PkgConfig::ck ${BOOST_CONTEXT_LIBRARY})
target_compile_options(peer_limit PRIVATE -ftls-model=local-exec)
troupe_strict(peer_limit)

bench_peer(baseline baseline.c cacheline.c calls.c echo.c loop.c rows.c)
target_link_libraries(peer_baseline PRIVATE PkgConfig::sqlite)
troupe_strict(peer_baseline)

if(NOT TROUPE_PEERS)
    return()
endif()

enable_language(CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_library(CAF_LIBRARY caf_core REQUIRED)
bench_peer(caf caf.cpp)
target_compile_features(peer_caf PRIVATE cxx_std_23)
target_link_libraries(peer_caf PRIVATE ${CAF_LIBRARY})

find_program(ERL_PROGRAM erl REQUIRED)
find_program(ERLC_PROGRAM erlc REQUIRED)
add_custom_command(OUTPUT workloads.beam DEPENDS workloads.erl VERBATIM
    COMMAND ${ERLC_PROGRAM} -Werror ${CMAKE_CURRENT_SOURCE_DIR}/workloads.erl)
bench_peer(erlang erlang.c workloads.beam)
target_compile_definitions(peer_erlang PRIVATE
    ERL_PROGRAM="${ERL_PROGRAM}" BEAM_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
troupe_strict(peer_erlang)
