/* How a client gets a player: as a guest, or by a name and a password. */
#include <sodium.h>
#include <string.h>
#include <unicase.h>

#include "password.h"

enum {
    MAX_NAME_BYTES = 64,
    BINDING_MS = 10000,
};

/* Stored apart from its player, under its name, so that checking a password wakes nobody. */
TRP_COMPONENT(Account, { World__AccountState state; });
TRP_SAVED(Account, state);
TRP_STORED(Account);

static trp_status admit_guest(trp_session *session, const World__Guest *, World__Welcome *welcome)
{
    if (trp_session_actor(session))
        return TRP_ALREADY_EXISTS;
    World__Enter enter = {.client_within_ms = BINDING_MS};
    TRP_TRY(trp_call(TRP_NEW(Player, map_for(trp_random())), &enter, welcome));
    return trp_session_bind(session, welcome->player);
}
TRP_HANDLER(trp_session, World__Guest, admit_guest);

/* The same for any letter case, and in the arena. Null if nobody may have this name. */
static char *key_of(const char *name)
{
    size_t length = strlen(name);
    uint8_t *folded =
        length && length <= MAX_NAME_BYTES
            ? u8_casefold((const uint8_t *)name, length, nullptr, UNINORM_NFC, nullptr, &length)
            : nullptr;
    char *key = folded ? trp_format("%.*s", (int)length, folded) : nullptr;
    free(folded);
    return key;
}

static trp_status store_account(trp_session *session, const char *key, const char *hash,
                                trp_id player)
{
    Account *account;
    TRP_TRY(trp_create(session, Account, &account));
    account->state.player = player;
    World__AccountState__set_password_hash(&account->state, hash);
    trp_ref held = trp_ref_of(account);
    trp_status status = trp_store_create(account, key);
    trp_dispose(trp_deref(held, Account));
    return status;
}

/* The player is stored first. A crash in between leaves one that nobody can reach, and never an
 * account without one. */
static trp_status sign_up(trp_session *session, const World__Register *request,
                          World__Registered *registered)
{
    char *key = key_of(request->name), *hash;
    if (!key || !*request->password)
        return TRP_INVALID_ARGUMENT;
    trp_status status = trp_store_find(Account, key, &(trp_id){});
    if (status != TRP_NOT_FOUND)
        return status ?: TRP_ALREADY_EXISTS;
    TRP_TRY(password_hash(request->password, &hash));
    TRP_TRY(trp_call(TRP_NEW(Player, map_for(trp_random())), &(World__Enrol){}, registered));
    status = store_account(session, key, hash, registered->player);
    if (status == TRP_ALREADY_EXISTS)
        TRP_TRY(trp_store_delete(Player, registered->player));
    return status;
}
TRP_HANDLER(trp_session, World__Register, sign_up);

/* Leaves `*hash` null if there is no such account. */
static trp_status read_account(trp_session *session, const char *key, char **hash, trp_id *player)
{
    trp_id id;
    Account *copy;
    trp_status status =
        trp_store_find(Account, key, &id) ?: trp_store_read(session, Account, &copy, id);
    if (status != TRP_OK)
        return status == TRP_NOT_FOUND ? TRP_OK : status;
    *hash = trp_format("%s", copy->state.password_hash);
    *player = copy->state.player;
    trp_dispose(copy);
    return TRP_OK;
}

static trp_status ask_doorman(const char *key, bool failed)
{
    uint64_t digest[crypto_generichash_BYTES_MIN / sizeof(uint64_t)];
    crypto_generichash((uint8_t *)digest, sizeof digest, (const uint8_t *)key, strlen(key), nullptr,
                       0);
    World__Attempt attempt = {.name_digest = digest[0], .failed = failed};
    return trp_call(map_for(digest[1]), &attempt, nullptr);
}

/* The doorman is asked again afterwards, or guesses that were made all at once would get past. */
static trp_status authenticate(trp_session *session, const World__Login *login, trp_id *player)
{
    char *key = key_of(login->name), *hash = nullptr;
    if (!key)
        return TRP_DENIED;
    TRP_TRY(ask_doorman(key, false));
    TRP_TRY(read_account(session, key, &hash, player));
    trp_status verdict = password_check(login->password, hash);
    TRP_TRY(ask_doorman(key, verdict == TRP_DENIED));
    return verdict;
}

/* Binding wakes the player, or takes it from its present client. */
static trp_status log_in(trp_session *session, const World__Login *login, World__Welcome *welcome)
{
    trp_id player = 0;
    if (trp_session_actor(session))
        return TRP_ALREADY_EXISTS;
    TRP_TRY(authenticate(session, login, &player));
    TRP_TRY(trp_session_bind(session, player));
    return trp_call(player, &(World__Greet){}, welcome);
}
TRP_HANDLER(trp_session, World__Login, log_in);
