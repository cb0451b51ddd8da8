# Compiler settings for everything that this tree builds.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Clang is for the fuzzers.
set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
    message(FATAL_ERROR "Troupe needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but "
                        "${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions stay on in every build, and symbols make backtraces and profiles readable.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")

add_compile_definitions(_GNU_SOURCE)
# Stack probes make a large frame hit a coroutine's guard page instead of jumping over it.
add_compile_options(-fstack-clash-protection -fno-plt)

if(TROUPE_SANITIZE)
    add_compile_options(-O1 -fsanitize=${TROUPE_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TROUPE_SANITIZE})
endif()

# Turns on the warnings that the source (but not the tests) is held to.
function(troupe_strict target)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
        -Wmissing-prototypes -Wformat=2 -Wundef -Wvla $<$<BOOL:${TROUPE_WERROR}>:-Werror>)
endfunction()
