cmake_minimum_required(VERSION 4.4)
project(Embedder LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
    find_package(Troupe REQUIRED)
endif()

add_executable(embedder main.c)
target_link_libraries(embedder PRIVATE Troupe::troupe)
