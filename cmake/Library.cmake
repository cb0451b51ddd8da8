# libtroupe.so: every layer, whole, since declarations are referred to by nothing.
set(layers scheduler proto io runtime services client)
list(TRANSFORM layers PREPEND troupe_)
list(TRANSFORM layers REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)

add_library(troupe SHARED ${objects})
add_library(Troupe::troupe ALIAS troupe)
set_target_properties(troupe PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(troupe PUBLIC troupe_headers PRIVATE ${layers})
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(troupe PRIVATE
    LINKER:-Bsymbolic-functions LINKER:--version-script=${exports} LINKER:-z,now)
set_target_properties(troupe PROPERTIES LINK_DEPENDS ${exports})

# An allocator is the choice of a whole process, so libraries that link Troupe do not get it.
target_link_libraries(troupe INTERFACE
    $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_NAME:troupe_allocator>>)
