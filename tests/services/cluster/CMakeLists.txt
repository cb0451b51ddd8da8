add_library(test_desk_messages OBJECT)
troupe_add_messages(test_desk_messages NAME desk PROTOS desk.proto fresh.proto)
troupe_test(cluster
    SOURCES desk.c failures.c mail.c proxy.c refusals.c rig.c schemas.c
    LIBRARIES test_node test_wire test_desk_messages)
target_compile_definitions(test_cluster PRIVATE
    EDITION=1 MODULES="${CMAKE_CURRENT_BINARY_DIR}" TROUPE="${PROJECT_BINARY_DIR}/bin/troupe")
add_dependencies(test_cluster troupe_cli)

troupe_test(translate
    SOURCES translate.c ${PROJECT_SOURCE_DIR}/tests/proto/random_message.c
    LIBRARIES troupe_services test_schemas)

# desk_module(NAME FROM TO [DEFINES definition...] [PROTOS file...])
#
# Builds NAME/libdesk.so, with one text of desk.proto replaced.
function(desk_module name from to)
    cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "DEFINES;PROTOS")
    file(READ desk.proto text)
    string(REPLACE "${from}" "${to}" text "${text}")
    if("EDITION=2" IN_LIST arg_DEFINES)
        string(REPLACE "uint32 conflict" "fixed32 conflict" text "${text}")
    endif()
    file(CONFIGURE OUTPUT ${name}/desk.proto CONTENT "${text}")
    troupe_add_module(desk_${name} SOURCES desk.c)
    troupe_add_messages(desk_${name}
        NAME desk PROTOS ${CMAKE_CURRENT_BINARY_DIR}/${name}/desk.proto ${arg_PROTOS})
    target_compile_definitions(desk_${name} PRIVATE ${arg_DEFINES})
    set_target_properties(desk_${name} PROPERTIES OUTPUT_NAME desk LIBRARY_OUTPUT_DIRECTORY ${name})
    add_dependencies(test_cluster desk_${name})
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS desk.proto)

desk_module(first "" "" DEFINES EDITION=1)
desk_module(fresh "" "" DEFINES EDITION=1 FRESH PROTOS fresh.proto)
desk_module(second "// 2: " "" DEFINES EDITION=2)
desk_module(rival "message Spare" "message Rival" DEFINES EDITION=1)
