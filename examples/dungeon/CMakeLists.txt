cmake_minimum_required(VERSION 4.4)
project(Dungeon LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

troupe_add_module(dungeon SOURCES dungeon.c town.c PROTOS dungeon.proto)
configure_file(dungeon.yaml dungeon.yaml COPYONLY)
