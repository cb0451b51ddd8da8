# These tests have no runtime.
add_compile_definitions(TRP_MESSAGES_ONLY)

# A library of its own, so that the generated code is held to the warnings of the source.
add_library(test_schemas OBJECT)
troupe_add_messages(test_schemas NAME schemas PROTOS schemas/kinds.proto schemas/old-style.proto)
troupe_strict(test_schemas)
target_compile_options(test_schemas PRIVATE -Wsystem-headers)

troupe_add_module(point
    SOURCES point_module.c PROTOS schemas/shared/point.proto IMPORT_DIRS schemas)

troupe_test(proto
    SOURCES body.c codec.c module.c owned.c plugin.c random_message.c state.c state_schema.c
    LIBRARIES troupe_proto test_schemas Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(test_proto point)
string(JOIN "' '" protoc ${TROUPE_PROTOC} --plugin=$<TARGET_FILE:protoc-gen-troupe>
                         -I${PROJECT_SOURCE_DIR}/include -I${protobuf_c_INCLUDEDIR})
target_compile_definitions(test_proto PRIVATE
    POINT_MODULE="$<TARGET_FILE:point>" PROTOC_WITH_PLUGIN="'${protoc}'")
