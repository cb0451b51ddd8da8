/* What the nodes of an elastic cluster write with the notary. Each record ends with its maker's
 * lease.
 *
 *     nodes/NUMBER          Its seat, as JSON. It is a member from then on.
 *     names/NAME            Made with that, so that no two members share a name.
 *     active/NUMBER         It has linked with the others, and may have actors.
 *     ready/NUMBER          It takes posts: a JSON object of its groups, with their counts.
 *     posts/GROUP/INDEX     The number of the node that has this shard or configured scene.
 *     failures/GROUP/INDEX  That scene fails to start: (failure count << 16) | status.
 *     unreachable/FROM/TO   FROM has no link to TO: the term of nodes/TO.
 *     partition/NUMBER      The digest of a partition that has lasted. See partition.h.
 *
 * The keys under sessions/ and heartbeats/ belong to services/etcd/session.h. */
#pragma once

#define NODE_KEY "nodes/%u"
#define NAME_KEY "names/%s"
#define ACTIVE_KEY "active/%u"
#define READY_KEY "ready/%u"
#define POST_KEY "posts/%s/%u"
#define FAILURE_KEY "failures/%s/%u"
#define UNREACHABLE_PREFIX "unreachable/"
#define UNREACHABLE_KEY UNREACHABLE_PREFIX "%u/%u"
#define PARTITION_KEY "partition/%u"
