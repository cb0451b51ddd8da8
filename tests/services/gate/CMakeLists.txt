troupe_test(gate
    SOURCES ../probe.c addresses.c broadcast.c certificates.c client.c configuration.c events.c
            fallback.c limits.c resume.c ways.c websocket.c
    LIBRARIES test_certificates test_node test_probe_messages test_wire
              $<COMPILE_ONLY:troupe_client>)
