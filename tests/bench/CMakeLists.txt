# Each run checks its own count or sum, so the exit status is the test.
set(population 100000)
set(letters --messages 1000000)
if(TROUPE_SANITIZE)
    set(letters --messages 20000 --population 100000)
    set(population 10000)
endif()
set(brief --seconds 0.02 --messages 20000 --population ${population})

add_test(NAME bench_split COMMAND troupe_cli bench ${brief})
add_test(NAME bench_local COMMAND troupe_cli bench ${brief} --placement local --workers 3
                                  pingpong pairs ring fanin rpc byid spawn timers group)
set_tests_properties(bench_split bench_local PROPERTIES TIMEOUT 300)
add_test(NAME bench_scaling COMMAND troupe_cli bench pairs --workers 1,3 --seconds 0.02)
set_tests_properties(bench_scaling PROPERTIES
    PASS_REGULAR_EXPRESSION "troupe +1 [^\n]* 1\\.00x [^\n]*\npairs +troupe +3 [^\n]*[0-9]x ")

if(NOT TROUPE_SANITIZE)
    add_test(NAME bench_sweep COMMAND troupe-sweep --largest 1000 --seconds 0.001)
    set_tests_properties(bench_sweep PROPERTIES TIMEOUT 120)
endif()

set(order_workers 1 2 8)
set(order_shards 2 16 1)
foreach(workers shards IN ZIP_LISTS order_workers order_shards)
    set(name bench_moveorder_${workers}_workers_${shards}_shards)
    add_test(NAME ${name} COMMAND troupe_cli bench moveorder
                                  --workers ${workers} --shards ${shards} ${letters})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()
