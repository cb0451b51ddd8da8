/* Finds which etcd cluster the configured URLs stand for, when they do not all belong to one. */
#pragma once

#include "services/etcd/gateway.h"

/* Before other threads use `gateway`. Blocks while it lists the records at every URL, and sets
 * `gateway->cluster_id`: to the cluster with most URLs, or on a tie one that has records, or else
 * the one that is listed first.
 *
 * Returns: if no URL answers, the most specific of their failures. */
TRP_CHECKED trp_status trp__etcd_identify_cluster(struct gateway *gateway, trp_error *error);
