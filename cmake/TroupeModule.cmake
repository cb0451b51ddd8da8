# Builds modules and their messages. This file is installed, so it uses only Troupe:: targets.
include_guard(GLOBAL)

find_program(TROUPE_PROTOC protoc REQUIRED)

# Sets `name_out` to the name by which `proto` is imported: its path below the first directory in
# the list `dirs_var` that holds it. When none does, its own directory joins the list.
function(_troupe_import_name proto dirs_var name_out)
    cmake_path(ABSOLUTE_PATH proto NORMALIZE)
    cmake_path(GET proto PARENT_PATH own_dir)
    foreach(dir IN LISTS ${dirs_var} own_dir)
        cmake_path(IS_PREFIX dir "${proto}" NORMALIZE holds)
        if(holds)
            file(RELATIVE_PATH name "${dir}" "${proto}")
            list(APPEND ${dirs_var} "${dir}")
            break()
        endif()
    endforeach()
    list(REMOVE_DUPLICATES ${dirs_var})
    set(${dirs_var} "${${dirs_var}}" PARENT_SCOPE)
    set(${name_out} "${name}" PARENT_SCOPE)
endfunction()

# troupe_add_messages(TARGET NAME name PROTOS file... [IMPORT_DIRS dir...])
#
# Compiles the files, and all that they import, into TARGET, whose sources can then include
# "name.troupe.h". Call it in the directory that made TARGET.
function(troupe_add_messages target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME" "PROTOS;IMPORT_DIRS")
    if(NOT arg_NAME OR NOT arg_PROTOS OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR
            "usage: troupe_add_messages(TARGET NAME name PROTOS file... [IMPORT_DIRS dir...])")
    endif()
    set(out ${CMAKE_CURRENT_BINARY_DIR}/${target}.messages/${arg_NAME})
    set(stem ${out}/${arg_NAME}.troupe)

    set(dirs "")
    foreach(dir IN LISTS arg_IMPORT_DIRS)
        cmake_path(ABSOLUTE_PATH dir NORMALIZE)
        list(APPEND dirs "${dir}")
    endforeach()

    # protoc reports dependencies for a single input only, so one file imports all the others.
    set(root "syntax = \"proto3\";\n")
    set(headers "")
    foreach(proto IN LISTS arg_PROTOS)
        _troupe_import_name("${proto}" dirs name)
        string(APPEND root "import public \"${name}\";\n")
        cmake_path(REPLACE_EXTENSION name LAST_ONLY .pb-c.h)
        list(APPEND headers ${out}/${name})
    endforeach()
    file(CONFIGURE OUTPUT ${stem}.proto CONTENT "${root}")

    list(APPEND dirs ${out} "$<TARGET_PROPERTY:Troupe::headers,INTERFACE_INCLUDE_DIRECTORIES>")
    string(REPLACE ";" "$<SEMICOLON>" dirs "${dirs}")
    set(search "--proto_path=$<JOIN:${dirs},:>")
    add_custom_command(
        OUTPUT ${stem}.c ${stem}.h ${stem}.list ${headers}
        COMMAND ${TROUPE_PROTOC} ${search} --dependency_out=${stem}.d
                --plugin=protoc-gen-troupe=$<TARGET_FILE:Troupe::protoc-gen-troupe>
                --troupe_out=${arg_NAME}:${out} ${stem}.proto
        # protoc does not escape the spaces in a path.
        COMMAND sed -Ei -e :again -e [[s/([^:\]) ([^\])/\1\\ \2/]] -e tagain ${stem}.d
        COMMAND ${TROUPE_PROTOC} ${search} --c_out=${out} @${stem}.list
        DEPENDS Troupe::protoc-gen-troupe ${stem}.proto ${arg_PROTOS}
        DEPFILE ${stem}.d
        COMMENT "Generating ${arg_NAME}.troupe.h"
        VERBATIM)

    target_sources(${target} PRIVATE ${stem}.c ${stem}.h)
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
    target_link_libraries(${target} PUBLIC Troupe::headers)
endfunction()

# troupe_add_module(NAME SOURCES file... [PROTOS file...] [IMPORT_DIRS dir...])
#
# Builds libNAME.so for a node to load. The node supplies the trp_ functions, so it links no part
# of Troupe. With PROTOS, its sources include "NAME.troupe.h".
function(troupe_add_module name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PROTOS;IMPORT_DIRS")
    if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR
            "usage: troupe_add_module(NAME SOURCES file... [PROTOS file...] [IMPORT_DIRS dir...])")
    endif()
    add_library(${name} MODULE ${arg_SOURCES})
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
    target_compile_definitions(${name} PRIVATE TRP_BUILDING_MODULE)
    # Stack probes make a large frame hit a coroutine's guard page instead of jumping over it.
    target_compile_options(${name} PRIVATE -fno-plt -fstack-clash-protection)
    target_link_libraries(${name} PRIVATE Troupe::headers m)
    if(arg_PROTOS)
        troupe_add_messages(${name}
            NAME ${name} PROTOS ${arg_PROTOS} IMPORT_DIRS ${arg_IMPORT_DIRS})
    endif()
endfunction()

# troupe_copy_js_client(DIR)
#
# Keeps a copy of the JavaScript client in DIR, below the current build folder.
function(troupe_copy_js_client dir)
    get_property(source GLOBAL PROPERTY TROUPE_JS_CLIENT_DIR)
    file(GLOB names RELATIVE "${source}" "${source}/*")
    foreach(name IN LISTS names)
        configure_file("${source}/${name}" "${dir}/${name}" COPYONLY)
    endforeach()
endfunction()
