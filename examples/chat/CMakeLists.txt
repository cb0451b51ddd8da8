cmake_minimum_required(VERSION 4.4)
project(Chat LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

troupe_add_module(chat SOURCES chat.c PROTOS chat.proto)
configure_file(chat.yaml chat.yaml COPYONLY)
