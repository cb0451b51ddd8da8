# Clients that are no part of this project, against the demo.
foreach(file package.json package-lock.json)
    configure_file(${file} ${file} COPYONLY)
endforeach()
add_test(NAME outside_packages
         COMMAND npm ci --prefer-offline --ignore-scripts --no-audit --no-fund)
set_tests_properties(outside_packages PROPERTIES FIXTURES_SETUP outside_packages TIMEOUT 300)

foreach(script websocket tls)
    add_test(NAME outside_${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND bash tests/outside/${script}.sh ${PROJECT_BINARY_DIR})
    set_tests_properties(outside_${script} PROPERTIES TIMEOUT 300)
endforeach()
set_tests_properties(outside_websocket PROPERTIES FIXTURES_REQUIRED outside_packages)

# The JavaScript client, and the demo's page and the dashboard in a browser.
if(NOT TROUPE_SANITIZE)
    foreach(script js_client page dashboard)
        add_test(NAME outside_${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                 COMMAND bash tests/outside/${script}.sh ${PROJECT_BINARY_DIR})
        set_tests_properties(outside_${script} PROPERTIES
            TIMEOUT 300 FIXTURES_REQUIRED outside_packages SKIP_RETURN_CODE 77)
    endforeach()
endif()
