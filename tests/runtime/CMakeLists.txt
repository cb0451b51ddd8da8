add_library(test_cast_messages OBJECT)
troupe_add_messages(test_cast_messages NAME cast PROTOS cast.proto)
add_library(test_cast OBJECT cast.c)
target_include_directories(test_cast PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_cast PRIVATE test_cast_messages test_node PkgConfig::criterion)

# Modules that disagree with the executable.
troupe_add_module(same_opcode SOURCES modules/same_opcode.c PROTOS modules/rival.proto)
troupe_add_module(same_type SOURCES modules/same_type.c)
troupe_add_module(same_handler SOURCES modules/same_handler.c)
target_link_libraries(same_handler PRIVATE test_cast_messages)

troupe_test(runtime
    SOURCES addresses.c borrowed.c calls.c dispatch.c disposal.c entities.c fairness.c location.c log.c
            mailboxes.c memory.c names.c pressure.c routines.c start.c ticks.c tree.c
    LIBRARIES test_cast test_node test_cast_messages)
add_dependencies(test_runtime same_opcode same_type same_handler)
target_compile_definitions(test_runtime PRIVATE MODULES="${CMAKE_CURRENT_BINARY_DIR}")

troupe_test(pack SOURCES pack.c LIBRARIES test_cast test_node test_cast_messages PkgConfig::xxhash)
troupe_add_messages(test_pack NAME packed PROTOS ../../proto/packed.proto)
target_include_directories(test_pack PRIVATE ${PROJECT_SOURCE_DIR})

# Compiles signatures.c with the options that follow `name`.
function(signature_test name)
    set(dirs "$<TARGET_PROPERTY:test_cast_messages,INCLUDE_DIRECTORIES>")
    add_test(NAME signatures_${name} COMMAND_EXPAND_LISTS
             COMMAND ${CMAKE_C_COMPILER} "-I$<JOIN:${dirs},;-I>" ${ARGN} -S -o signatures_${name}.s
                     ${CMAKE_CURRENT_SOURCE_DIR}/signatures.c)
endfunction()

function(wrong_signature_test macro type complaint)
    string(TOLOWER wrong_${macro} name)
    signature_test(${name} -D${macro}=${type})
    set_tests_properties(signatures_${name} PROPERTIES
        PASS_REGULAR_EXPRESSION "error[^\n]*${complaint}")
endfunction()

signature_test(right -Wall -Wextra -Werror)
wrong_signature_test(HANDLER_SELF Cat "answer has the wrong signature")
wrong_signature_test(HANDLER_REQUEST Test__Note "answer has the wrong signature")
wrong_signature_test(HANDLER_REPLY Test__Note "answer has the wrong signature")
wrong_signature_test(SYSTEM_SELF Cat "breathe has the wrong signature")
wrong_signature_test(LISTENER_SCENE Dog "Dog is not a type of scene")
wrong_signature_test(CALL_REPLY Test__Note "not the request.+s reply type")

add_subdirectory(model)
add_subdirectory(moves)
add_subdirectory(remote)
add_subdirectory(waiting)
