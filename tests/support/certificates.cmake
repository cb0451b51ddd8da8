# Certificates for 127.0.0.1 that sign themselves: CERTIFICATES/first.pem with first.key, second
# likewise, and nameless, which has no common name.
set(CERTIFICATES ${CMAKE_CURRENT_BINARY_DIR}/certificates)
file(MAKE_DIRECTORY ${CERTIFICATES})
foreach(subject CN=first CN=second O=nameless)
    string(REGEX REPLACE ".*=" "" name ${subject})
    if(NOT EXISTS ${CERTIFICATES}/${name}.pem)
        execute_process(
            COMMAND openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 36500
                    -subj /${subject} -addext subjectAltName=IP:127.0.0.1
                    -keyout ${name}.key -out ${name}.pem
            WORKING_DIRECTORY ${CERTIFICATES} ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
    endif()
endforeach()
add_library(test_certificates INTERFACE)
target_compile_definitions(test_certificates INTERFACE CERTIFICATES="${CERTIFICATES}/")
