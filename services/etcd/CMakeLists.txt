if(TROUPE_ETCD)
    target_sources(troupe_services PRIVATE
        channel.c etcd.c gateway.c identity.c lease.c lease_requests.c records.c reply.c session.c)
else()
    target_sources(troupe_services PRIVATE etcd_absent.c)
endif()
