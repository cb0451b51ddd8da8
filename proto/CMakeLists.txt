add_subdirectory(plugin)

troupe_layer(proto SOURCES arena.c codec.c decode.c encode.c integer.c json.c owned.c scan.c
                           state_schema.c wire.c
             LIBRARIES PkgConfig::jansson PkgConfig::openssl ${UNISTRING_LIBRARY})
troupe_add_messages(troupe_proto NAME runtime PROTOS runtime.proto)
troupe_add_messages(troupe_proto NAME link PROTOS link.proto)
troupe_add_messages(troupe_proto NAME packed PROTOS packed.proto)
