cmake_minimum_required(VERSION 3.25)
project(Troupe VERSION 0.1.0 LANGUAGES C DESCRIPTION "A sharded actor runtime for C")

option(TROUPE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TROUPE_WERROR "Treat warnings in the source as errors" OFF)
set(TROUPE_SANITIZE "" CACHE STRING "A value for -fsanitize: address,undefined or thread")

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/TroupeModule.cmake)

add_subdirectory(scheduler)
add_subdirectory(proto)
add_subdirectory(io)
add_subdirectory(client)

if(TROUPE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
