# `cpack` in the build folder writes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME troupe)
set(CPACK_PACKAGE_CONTACT "The Troupe project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "${PROJECT_DESCRIPTION}")
set(CPACK_PACKAGE_DESCRIPTION "Runs game servers and other stateful servers with one thread on each core.
This has the troupe command, the library, and what is needed to build modules.")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A machine that only runs modules needs none of these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc (>= 4:16), libc6-dev, cmake (>= 4.4), ninja-build, \
pkgconf, libjemalloc-dev, libprotobuf-c-dev, libprotobuf-dev, protobuf-c-compiler, protobuf-compiler")
include(CPack)
