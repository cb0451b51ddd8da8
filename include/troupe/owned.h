/* Messages that own what they point at, as saved state does.
 *
 * For a message M, the generated header defines these functions, each with the prefix M__. They
 * copy their arguments deeply, so an argument may be a request's, a literal or part of `m` itself.
 * A null string is empty and a null message is blank. Any thread may call them.
 *
 *   the whole message      clone(m, from)           clear(m)
 *   string, bytes, message set_F(m, value)          clear_F(m)
 *   member of the oneof O  set_F(m, value)          clear_O(m)
 *   repeated               append_F(m, value)       set_F(m, index, value)
 *                          remove_F(m, index)       clear_F(m)
 *   map                    set_F(m, key, value)     find_F(m, key)
 *                          remove_F(m, key)         clear_F(m)
 *
 * Where the value is a message, set_F and append_F return the copy. With an index, set_F and
 * remove_F return whether it was in range; with a key, remove_F returns whether it was there.
 * find_F returns the entry or null.
 *
 * `m` is saved state, a message inside it, or one that began zeroed or blank and has had only
 * these functions set its pointers. The last kind is freed by clear. */
#pragma once

#include <troupe/message.h>

/* The rest serves generated code. TRP__SHAPE_OF(pointer) gives any message's shape. */

struct trp__shape {
    const ProtobufCMessageDescriptor *descriptor;
    uint64_t layout; /* As in trp_message_type. */
    bool flat;       /* None of its fields is a pointer. */
};

/* A field of one message, by its place in the descriptor. */
struct trp__field {
    void *message;
    const ProtobufCMessageDescriptor *descriptor;
    unsigned index;
};

TRP_API void trp__owned_clone(const ProtobufCMessageDescriptor *descriptor, void *message,
                              const void *from);
TRP_API void trp__owned_unset(struct trp__field of);

/* `value` points at what the struct's member, or one element of it, would hold. The first two
 * return where the copy is. */
TRP_API void *trp__owned_set(struct trp__field of, const void *value);
TRP_API void *trp__owned_append(struct trp__field of, const void *value);
TRP_API bool trp__owned_replace(struct trp__field of, size_t index, const void *value);
TRP_API bool trp__owned_remove(struct trp__field of, size_t index);

/* For maps. Each takes an entry, and the first two return one. */
TRP_API void *trp__owned_put(struct trp__field of, const void *entry);
TRP_API void *trp__owned_find(struct trp__field of, const void *entry);
TRP_API bool trp__owned_erase(struct trp__field of, const void *entry);
