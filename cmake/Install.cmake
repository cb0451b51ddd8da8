# What `cmake --install` writes. Paths within the prefix are relative, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Troupe)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(troupe_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(troupe_headers PROPERTIES EXPORT_NAME headers)
set_target_properties(troupe_allocator PROPERTIES EXPORT_NAME allocator)

install(TARGETS troupe troupe_cli troupe_headers troupe_allocator protoc-gen-troupe
        EXPORT TroupeTargets)
install(DIRECTORY include/troupe TYPE INCLUDE)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright) # Debian's name for it.
install(DIRECTORY client/js DESTINATION ${CMAKE_INSTALL_DATADIR}/troupe)
install(DIRECTORY docs examples TYPE DOC REGEX "/examples/[^/]+/(build[^/]*|data)$" EXCLUDE)
# The manual links to the headers as they lie in the checkout.
file(RELATIVE_PATH doc_to_include ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/package/include)
file(CREATE_LINK ../${doc_to_include}/troupe ${PROJECT_BINARY_DIR}/package/include/troupe SYMBOLIC)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/include TYPE DOC)
install(FILES packaging/troupe@.service DESTINATION lib/systemd/system)

# The build folder serves as a prefix too, so that a project can be tried before installing.
set(built_package ${PROJECT_BINARY_DIR}/lib/cmake/Troupe)
file(RELATIVE_PATH package_to_js ${built_package} ${PROJECT_SOURCE_DIR}/client/js)
configure_file(cmake/TroupeConfig.cmake.in ${built_package}/TroupeConfig.cmake @ONLY)
configure_file(cmake/TroupeModule.cmake ${built_package}/TroupeModule.cmake COPYONLY)
write_basic_package_version_file(${built_package}/TroupeConfigVersion.cmake
    COMPATIBILITY SameMinorVersion)
export(EXPORT TroupeTargets NAMESPACE Troupe:: FILE ${built_package}/TroupeTargets.cmake)

file(RELATIVE_PATH package_to_js
     ${CMAKE_INSTALL_FULL_LIBDIR}/cmake/Troupe ${CMAKE_INSTALL_FULL_DATADIR}/troupe/js)
configure_file(cmake/TroupeConfig.cmake.in package/installed.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/installed.cmake
        DESTINATION ${package_dir} RENAME TroupeConfig.cmake)
install(EXPORT TroupeTargets NAMESPACE Troupe:: DESTINATION ${package_dir})
install(FILES ${built_package}/TroupeConfigVersion.cmake ${built_package}/TroupeModule.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_target_property(allocator_flags troupe_allocator INTERFACE_LINK_LIBRARIES)
if(NOT allocator_flags)
    set(allocator_flags "")
endif()
configure_file(cmake/troupe.pc.in package/troupe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/troupe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
