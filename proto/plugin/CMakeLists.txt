add_custom_command(
    OUTPUT protoc.pb-c.c protoc.pb-c.h
    COMMAND ${TROUPE_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --c_out=. protoc.proto
    DEPENDS protoc.proto
    VERBATIM)

add_executable(protoc-gen-troupe
    emit.c exchange.c layout.c main.c mutators.c names.c pool.c schema.c visitors.c protoc.pb-c.c)
add_executable(Troupe::protoc-gen-troupe ALIAS protoc-gen-troupe)
target_include_directories(protoc-gen-troupe SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(protoc-gen-troupe PRIVATE troupe_headers PkgConfig::xxhash)
set_target_properties(protoc-gen-troupe PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
troupe_strict(protoc-gen-troupe)

# glibc's obstack macros align an address by adding it to a null pointer.
set_source_files_properties(pool.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
