/* Groups: one send to many actors, on any workers, with the message copied once for each worker. */
#pragma once

#include <troupe/actor.h>

/* Any number but 0 names a group, such as the id of a room. A group exists while it has members. */
typedef struct trp_group {
    uint64_t key;
} trp_group;

/* A group for a name that your own code fixes, by its hash. Names that users choose can be made to
 * collide: for those, use the id of an entity that has the name (see trp_set_name). Any thread. */
TRP_API trp_group trp_group_named(const char *name);

/* The actor gets the messages that are sent to the group from now on. Once it leaves or ends, those
 * that have not yet reached its mailbox never do. Both are safe to repeat and never wait.
 *
 * Returns: TRP_INVALID_ARGUMENT unless it is a live actor and a group. */
TRP_API TRP_CHECKED trp_status trp_group_join(void *actor, trp_group group);
TRP_API void trp_group_leave(void *actor, trp_group group);

/* trp_group_send(group, &message). As trp_send, for all members or none: it is refused as
 * overloaded from when it has overfilled a member's backlog until that drains or the member leaves.
 * A send to a group with no members succeeds. So does one while another node is out of reach, which
 * is counted and logged as undelivered. */
#define trp_group_send(group, ...) \
    trp__group_send(group, TRP_MESSAGE_TYPE(__VA_ARGS__), (__VA_ARGS__))

TRP_API TRP_CHECKED trp_status trp__group_send(trp_group group, const trp_message_type *type,
                                               const void *message);
