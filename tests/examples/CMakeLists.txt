# The node loads the real module. The test needs only its messages, and must not declare them again.
troupe_test(world SOURCES world.c LIBRARIES test_node test_wire test_world_messages m)
target_compile_definitions(test_world PRIVATE
    TRP_MESSAGES_ONLY WORLD_MODULE="$<TARGET_FILE:world>")
add_dependencies(test_world world)

troupe_test(auction SOURCES auction.c LIBRARIES test_node)
target_compile_definitions(test_auction PRIVATE
    AUCTION_YAML="$<TARGET_FILE_DIR:auction>/auction.yaml")
add_dependencies(test_auction auction)

troupe_test(dungeon SOURCES dungeon.c LIBRARIES test_node)
target_compile_definitions(test_dungeon PRIVATE
    DUNGEON_YAML="$<TARGET_FILE_DIR:dungeon>/dungeon.yaml")
add_dependencies(test_dungeon dungeon)

add_library(test_matchmaker_messages OBJECT)
troupe_add_messages(test_matchmaker_messages NAME matchmaker
    PROTOS ${PROJECT_SOURCE_DIR}/examples/matchmaker/matchmaker.proto)
target_compile_definitions(test_matchmaker_messages PUBLIC TRP_MESSAGES_ONLY)
troupe_test(matchmaker SOURCES matchmaker.c LIBRARIES test_node test_matchmaker_messages)
target_compile_definitions(test_matchmaker PRIVATE
    MATCHMAKER_YAML="$<TARGET_FILE_DIR:matchmaker>/matchmaker.yaml")
add_dependencies(test_matchmaker matchmaker)
