/* The types of the keys that say how to reach etcd. */
#pragma once

#include "services/node/config_keys.h"

/* The `urls` of a struct etcd_config. It checks the other fields, so its row comes after theirs. */
extern const struct config_type trp__config_etcd_urls;
extern const struct config_type trp__config_cluster_name; /* struct config_text; never absent */

/* Divides a value of `urls` at its commas. The list ends with null, and one `free` ends it all. */
char **trp__etcd_urls_split(const char *urls);
