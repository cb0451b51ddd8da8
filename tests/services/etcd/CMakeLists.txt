troupe_test(etcd
    SOURCES access.c calls.c client.c configuration.c following.c lease.c process.c relay.c
            replies.c restore.c server.c
    LIBRARIES troupe_services test_certificates)
target_compile_definitions(test_etcd PRIVATE ETCD_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/etcd.sh")
