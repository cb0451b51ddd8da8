# A project that builds Troupe along with itself, from the git repository at TROUPE_URL.
cmake_minimum_required(VERSION 4.4)
project(Fetcher LANGUAGES C)

include(FetchContent)
FetchContent_Declare(Troupe GIT_REPOSITORY ${TROUPE_URL} GIT_TAG main)
FetchContent_MakeAvailable(Troupe)

add_subdirectory(${troupe_SOURCE_DIR}/tests/cli/embedder embedder)
add_subdirectory(${troupe_SOURCE_DIR}/examples/world world)
file(GENERATE OUTPUT command.txt CONTENT $<TARGET_FILE:Troupe::cli>)
