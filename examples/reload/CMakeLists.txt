cmake_minimum_required(VERSION 4.4)
project(Market LANGUAGES C)

if(NOT TARGET Troupe::troupe)
    find_package(Troupe REQUIRED)
endif()

troupe_add_module(market SOURCES market.c PROTOS market.proto)
configure_file(market.yaml market.yaml COPYONLY)
configure_file(prices.txt prices.txt COPYONLY)
