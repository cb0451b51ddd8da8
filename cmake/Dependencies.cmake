find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(ck REQUIRED IMPORTED_TARGET ck)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET libcrypto>=3)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.35)
pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
find_library(BOOST_CONTEXT_LIBRARY libboost_context.a REQUIRED)
find_library(HTTP_PARSER_LIBRARY http_parser REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)
find_library(WSLAY_LIBRARY wslay REQUIRED)

# Every executable links this. The sanitizers bring an allocator of their own.
add_library(troupe_allocator INTERFACE)
if(NOT TROUPE_SANITIZE)
    find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
    target_link_libraries(troupe_allocator INTERFACE
        "-Wl,--push-state,--no-as-needed,${JEMALLOC_LIBRARY},--pop-state")
endif()
