target_sources(troupe_services PRIVATE
    code.c config.c config_cluster.c config_etcd.c config_gate.c config_keys.c config_message.c
    config_override.c config_scalar.c config_tree.c config_yaml.c data_folder.c drain.c gates.c
    node.c outlast.c plan.c reload.c retry.c schema.c settings.c shared.c simulated.c start.c
    stop.c store_ids.c store_marker.c tables.c)
