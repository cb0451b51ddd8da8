# reload_module(NAME SOURCE file PROTOS file... DEFINES definition...): one build of a module.
function(reload_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "SOURCE" "PROTOS;DEFINES")
    troupe_add_module(reload_${name} SOURCES ${arg_SOURCE})
    troupe_add_messages(reload_${name} NAME game PROTOS ${arg_PROTOS})
    target_compile_definitions(reload_${name} PRIVATE ${arg_DEFINES})
    add_dependencies(test_reload reload_${name})
endfunction()

# Sets `out` to a copy of game.proto with one text replaced.
function(edit_schema out from to)
    file(READ game.proto text)
    string(REPLACE "${from}" "${to}" text "${text}")
    file(CONFIGURE OUTPUT ${out}/game.proto CONTENT "${text}")
    set(${out} ${CMAKE_CURRENT_BINARY_DIR}/${out}/game.proto PARENT_SCOPE)
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS game.proto)
edit_schema(wider "int32 version" "int64 version")
edit_schema(rival "message Spare" "message Rival")
edit_schema(retuned "message Tuning {" "message Tuning { string added = 1;")

add_library(test_game_messages OBJECT)
troupe_add_messages(test_game_messages NAME game PROTOS game.proto fresh.proto)
troupe_test(reload
    SOURCES control.c refusals.c rig.c switching.c
    LIBRARIES test_node test_game_messages PkgConfig::jansson)
target_compile_definitions(test_reload PRIVATE MODULES="${CMAKE_CURRENT_BINARY_DIR}")

reload_module(game1 SOURCE game.c PROTOS game.proto DEFINES VERSION=1)
reload_module(game2 SOURCE game.c PROTOS game.proto fresh.proto DEFINES VERSION=2)
reload_module(side1 SOURCE side.c PROTOS game.proto DEFINES VERSION=1)
reload_module(side2 SOURCE side.c PROTOS game.proto DEFINES VERSION=2)
reload_module(retuned SOURCE game.c PROTOS ${retuned} DEFINES VERSION=3)
reload_module(wider SOURCE game.c PROTOS ${wider} DEFINES VERSION=3)
reload_module(rival SOURCE game.c PROTOS ${rival} DEFINES VERSION=3)
reload_module(reshaped SOURCE game.c PROTOS game.proto DEFINES VERSION=3 RESHAPED)
reload_module(guarded SOURCE game.c PROTOS game.proto DEFINES VERSION=3 GUARDED)
reload_module(saved SOURCE game.c PROTOS game.proto DEFINES VERSION=3 SAVED)
reload_module(unresolved SOURCE game.c PROTOS game.proto DEFINES VERSION=3 UNRESOLVED)

add_library(reload_future MODULE future.c)
target_link_libraries(reload_future PRIVATE Troupe::headers)
add_dependencies(test_reload reload_future)
