target_sources(troupe_services PRIVATE
    census.c shard.c)
