option(TROUPE_PEERS "Build the benchmarks for CAF and Erlang" OFF)

# What Troupe's side and the peers share. It knows nothing of the runtime.
add_library(bench_harness STATIC
    harness/checks.c harness/contest.c harness/load.c harness/machine.c harness/ring.c
    harness/shapes.c harness/frames.c harness/mob.c
    $<IF:$<BOOL:${TROUPE_TLS}>,harness/secure.c,harness/secure_absent.c>)
target_include_directories(bench_harness PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_harness PUBLIC
    PkgConfig::jansson PkgConfig::openssl PkgConfig::uring Threads::Threads troupe_with_TLS)
troupe_strict(bench_harness)

add_library(troupe_bench STATIC
    bench.c workloads/crowds.c
    workloads/events.c workloads/fanin.c workloads/group.c workloads/idle.c
    workloads/moveorder.c workloads/movepause.c workloads/moves.c workloads/nomad.c
    workloads/relay.c workloads/rpc.c workloads/spawn.c workloads/stage.c workloads/tcp.c
    workloads/timers.c workloads/update.c workloads/saves.c)
troupe_add_messages(troupe_bench NAME bench PROTOS workloads/bench.proto)
target_link_libraries(troupe_bench PUBLIC bench_harness Troupe::troupe m)
troupe_strict(troupe_bench)

add_subdirectory(peers)
add_subdirectory(sweep)

add_executable(troupe-compare
    compare/chart.c compare/compare.c compare/report.c compare/targets.c)
target_link_libraries(troupe-compare PRIVATE bench_harness m)
set_target_properties(troupe-compare PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
troupe_strict(troupe-compare)
