cmake_minimum_required(VERSION 4.4)
project(Auction LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

troupe_add_module(auction SOURCES auction.c PROTOS auction.proto)
configure_file(auction.yaml auction.yaml COPYONLY)
