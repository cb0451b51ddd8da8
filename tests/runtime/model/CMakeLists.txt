troupe_test(model
    SOURCES callbacks.c clients.c events.c groups.c interception.c parents.c replies.c
            scenes.c systems.c systems_later.c trace.c watches.c
    LIBRARIES test_cast test_node test_wire test_cast_messages)

troupe_add_module(same_key SOURCES same_key.c)
troupe_add_module(garden SOURCES garden.c)
troupe_add_module(blooming_garden SOURCES garden.c)
target_compile_definitions(blooming_garden PRIVATE BLOOMS)
set_target_properties(blooming_garden PROPERTIES OUTPUT_NAME garden LIBRARY_OUTPUT_DIRECTORY blooming)

add_dependencies(test_model same_key garden blooming_garden)
target_compile_definitions(test_model PRIVATE
    SAME_KEY="$<TARGET_FILE:same_key>" GARDEN="$<TARGET_FILE:garden>"
    BLOOMING_GARDEN="$<TARGET_FILE:blooming_garden>")
