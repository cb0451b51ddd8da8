troupe_layer(client
    SOURCES calls.c client.c connection.c resume.c
    USES io proto)

set_property(GLOBAL PROPERTY TROUPE_JS_CLIENT_DIR ${CMAKE_CURRENT_SOURCE_DIR}/js)
