target_sources(troupe_services PRIVATE
    cluster.c connection.c handshake.c hello.c keys.c lane.c member.c translate.c)
