cmake_minimum_required(VERSION 4.4)
project(World LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

find_library(SODIUM_LIBRARY sodium REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

troupe_add_module(world SOURCES account.c body.c doorman.c password.c player.c PROTOS world.proto)
target_link_libraries(world PRIVATE ${SODIUM_LIBRARY} ${UNISTRING_LIBRARY})
configure_file(world.yaml world.yaml COPYONLY)
configure_file(world-cluster.yaml world-cluster.yaml COPYONLY)
configure_file(world-etcd.yaml world-etcd.yaml COPYONLY)

# page/ in the build folder is the whole site, for any server of static files.
foreach(file index.html style.css play.js field.js)
    configure_file(page/${file} page/${file} COPYONLY)
endforeach()
configure_file(world.proto page/world.proto COPYONLY)
troupe_copy_js_client(page/troupe)

add_executable(robots robot.c robots.c robots_histogram.c)
troupe_add_messages(robots NAME world PROTOS world.proto)
target_link_libraries(robots PRIVATE Troupe::troupe m)

if(PROJECT_IS_TOP_LEVEL OR TROUPE_TESTS)
    enable_testing()
    add_executable(world_test world_test.c)
    troupe_add_messages(world_test NAME world PROTOS world.proto)
    target_link_libraries(world_test PRIVATE Troupe::troupe m)
    add_dependencies(world_test world)
    add_test(NAME world_simulated COMMAND world_test)
endif()
