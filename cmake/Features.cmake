# The parts that a build can leave out, each with the library that it alone needs.

# troupe_feature(NAME DESCRIPTION LIBRARY VERSION)
#
# Adds the option TROUPE_NAME, which is on. A layer that lists troupe_with_NAME among its LIBRARIES
# gets PkgConfig::LIBRARY if it is, and the macro TROUPE_NAME as 1 or 0. Among its SOURCES,
# $<IF:$<BOOL:${TROUPE_NAME}>,name.c,name_absent.c> picks the code, or functions that refuse.
function(troupe_feature name description library version)
    option(TROUPE_${name} "${description}" ON)
    add_library(troupe_with_${name} INTERFACE)
    target_compile_definitions(troupe_with_${name} INTERFACE
        TROUPE_${name}=$<BOOL:${TROUPE_${name}}>)
    if(NOT TROUPE_${name})
        set(troupe_left_out ${troupe_left_out} ${name} PARENT_SCOPE)
        return()
    endif()
    pkg_check_modules(${library} IMPORTED_TARGET lib${library}>=${version})
    if(NOT ${library}_FOUND)
        message(FATAL_ERROR "${description} needs lib${library} ${version} or later. "
                            "Install that, or leave it out with -DTROUPE_${name}=OFF.")
    endif()
    target_link_libraries(troupe_with_${name} INTERFACE PkgConfig::${library})
endfunction()

troupe_feature(TLS "TLS for the gate and the client" ssl 3)
troupe_feature(POSTGRES "The store in PostgreSQL" pq 14)
troupe_feature(ETCD "Membership through etcd" curl 7.87)

if(TROUPE_TESTS AND troupe_left_out)
    message(STATUS "The tests are not built, since they need: ${troupe_left_out}")
    set(TROUPE_TESTS OFF)
endif()
