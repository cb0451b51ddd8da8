troupe_layer(io
    SOURCES address.c buffer.c epoll.c frame.c io.c layers.c listener.c proxy.c replay.c stream.c
            upgrade.c uring.c websocket.c $<IF:$<BOOL:${TROUPE_TLS}>,tls.c,tls_absent.c>
            $<$<BOOL:${TROUPE_TLS}>:tickets.c>
    USES scheduler
    LIBRARIES PkgConfig::openssl PkgConfig::uring ${HTTP_PARSER_LIBRARY} ${UNISTRING_LIBRARY}
              ${WSLAY_LIBRARY} troupe_with_TLS)
