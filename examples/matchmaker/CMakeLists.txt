cmake_minimum_required(VERSION 4.4)
project(Matchmaker LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

troupe_add_module(matchmaker SOURCES crowd.c lobby.c player.c room.c PROTOS matchmaker.proto)
configure_file(matchmaker.yaml matchmaker.yaml COPYONLY)
