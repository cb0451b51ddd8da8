# The public headers, which every folder may include.
add_library(troupe_headers INTERFACE)
add_library(Troupe::headers ALIAS troupe_headers)
target_include_directories(troupe_headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(troupe_headers INTERFACE c_std_23)
# protobuf-c clears a oneof with {0}, which GCC applies only to the first member unless told so. The
# definition lets generated code check that it has been.
target_compile_options(troupe_headers INTERFACE
    $<$<COMPILE_LANG_AND_ID:C,GNU>:-fzero-init-padding-bits=unions>)
target_compile_definitions(troupe_headers INTERFACE TRP_CLEARS_UNIONS)
target_link_libraries(troupe_headers INTERFACE PkgConfig::protobuf_c)

# troupe_layer(NAME SOURCES file... [USES layer...] [LIBRARIES library...])
#
# Builds the folder NAME as the static library troupe_NAME. The root of the tree is on no include
# path. Each layer exports a directory that holds only a link to its own folder, so
# `#include "io/stream.h"` compiles only in a layer that uses io.
function(troupe_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
    set(view ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)
    list(TRANSFORM arg_USES PREPEND troupe_)

    add_library(troupe_${name} STATIC ${arg_SOURCES})
    target_include_directories(troupe_${name} PUBLIC ${view})
    target_link_libraries(troupe_${name} PUBLIC troupe_headers ${arg_USES} ${arg_LIBRARIES})
    # Merging neighbouring fields into vector loads stalls on the narrower stores just before them.
    target_compile_options(troupe_${name} PRIVATE
        -ftls-model=initial-exec -fno-semantic-interposition -fno-tree-slp-vectorize)
    troupe_strict(troupe_${name})
endfunction()
