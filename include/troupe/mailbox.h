/* Mailboxes of a module's own, which see an actor's mail before its handlers do.
 *
 *     static trp_status drop_chat(Muted *self, trp_mail *mail)
 *     {
 *         return trp_mail_as(mail, Game__Say) ? TRP_DENIED : trp_mail_pass(mail);
 *     }
 *     TRP_MAILBOX(trp_any_scene, Muted, drop_chat);
 *
 * It is declared on an actor type, or on a component, which then gives its actor that mailbox for
 * as long as it is there. Of several, the actor's own counts, and then the newest component's. One
 * for the scene's type comes before one for any. It runs as a handler does: it may wait, and its
 * status goes to a caller. The runtime's own messages go past it. */
#pragma once

#include <troupe/event.h>

/* Borrowed until the mailbox function returns. */
typedef struct trp_mail {
    const trp_message_type *type;
    /* The runtime's. */
    void *body;
    size_t size;
    bool passed;
} trp_mail;

#define TRP_MAILBOX(Scene, Type, function) \
    TRP__MAILBOX_AS(Scene, Type, function, TRP__UNIQUE(trp__mailbox_))

/* The message, in the arena; or null if it is of another type. */
#define trp_mail_as(mail, Message)                                                            \
    ((mail)->type->opcode == Message##__type.opcode ? (const Message *)trp_mail_message(mail) \
                                                    : nullptr)
TRP_API const ProtobufCMessage *trp_mail_message(const trp_mail *mail);

/* Has the mail go on to its usual handler once the mailbox function has returned TRP_OK, which is
 * what this gives. */
TRP_API trp_status trp_mail_pass(trp_mail *mail);

/* Hands the mail to another actor, as from its first sender, who also gets the reply. It waits for
 * room as trp_send_wait does, and takes the same options. */
#define trp_mail_forward(mail, to, ...) \
    trp__mail_hand_on(mail, TRP__ADDRESS(to), (trp_wait_options){__VA_ARGS__})

/* The rest serves the macros above. */

#define TRP__MAILBOX_AS(Scene, Type, mailbox, entry)                            \
    TRP__REQUIRE_SCENE(Scene);                                                  \
    TRP__REQUIRE_SIGNATURE(mailbox, trp_status (*)(Type *, trp_mail *));        \
    static trp_status entry(void *trp__self, trp_mail *trp__mail)               \
    {                                                                           \
        return mailbox(trp__self, trp__mail);                                   \
    }                                                                           \
    TRP__DECLARE(.kind = TRP__MAILBOX, .name = #mailbox, .type = &Type##__type, \
                 .scene = &Scene##__type, .function = (trp__function)entry)

TRP_API TRP_CHECKED trp_status trp__mail_hand_on(const trp_mail *mail, trp__address to,
                                                 trp_wait_options options);
