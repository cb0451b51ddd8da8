#include "services/node/store_marker.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "services/node/config_keys.h"
#include "services/node/node.h"
#include "services/store/committer.h"

#define MARKER_FILE "store_backend"

enum backend {
    BACKEND_NONE,
    BACKEND_SQLITE,
    BACKEND_POSTGRES,
    BACKEND_REMOTE,  /* SQLite on another node. */
    BACKEND_UNKNOWN, /* The marker is damaged, or from a later release. */
};

static const char *const marker_texts[] = {
    [BACKEND_SQLITE] = "sqlite\n",
    [BACKEND_POSTGRES] = "postgresql\n",
    [BACKEND_REMOTE] = "remote\n",
};

static enum backend get_configured_backend(const struct config *config)
{
    return config->store.url.value             ? BACKEND_POSTGRES
           : config_store_is_elsewhere(config) ? BACKEND_REMOTE
                                               : BACKEND_SQLITE;
}

static enum backend read_marker(const trp_node *node)
{
    char text[DATA_FILE_BYTES];
    if (!trp__data_folder_read_file(&node->data, MARKER_FILE, text))
        return errno == ENOENT ? BACKEND_NONE : BACKEND_UNKNOWN;
    enum backend backend = BACKEND_SQLITE;
    while (backend < BACKEND_UNKNOWN && strcmp(text, marker_texts[backend]) != 0)
        backend++;
    return backend;
}

void trp__store_marker_write(const trp_node *node)
{
    enum backend backend = get_configured_backend(&node->plan.config);
    if (read_marker(node) != backend &&
        !trp__data_folder_write_file(&node->data, MARKER_FILE, marker_texts[backend]))
        trp__log(node->log, TRP_WARNING, "cannot write %s/" MARKER_FILE ": %s",
                 node->plan.config.data.value, strerror(errno));
}

static bool has_sqlite_file(const char *directory)
{
    char *path = trp__path_from(directory, SQLITE_FILE);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* `nodes` moves the data directory from DIR to DIR/NAME, so a store may be left in DIR or in any of
 * its subdirectories. Returns the directory of one, which the caller frees, or null. */
static char *find_misplaced_store(const struct config *config)
{
    char *parent = must(strdup(config->data.value)), *found = nullptr;
    if (config->has_node_subdirectory)
        *strrchr(parent, '/') = '\0';
    if (has_sqlite_file(parent))
        return parent;
    DIR *entries = opendir(parent);
    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        char *path = trp__path_from(parent, entry->d_name);
        if (trp__config_is_name(entry->d_name) && has_sqlite_file(path))
            found = path;
        else
            free(path);
    }
    if (entries)
        closedir(entries);
    free(parent);
    return found;
}

static trp_status check_for_misplaced_store(const struct config *config, trp_error *error)
{
    char *directory = find_misplaced_store(config);
    if (!directory)
        return TRP_OK;
    trp__fail(error, TRP_INVALID_ARGUMENT,
              "%s has no store, but %s has one, from another `nodes` or `store.node`; run `mv "
              "%s/" SQLITE_FILE "* %s/`, or delete %s/" SQLITE_FILE
              "* to start with an empty store",
              config->data.value, directory, directory, config->data.value, directory);
    free(directory);
    return TRP_INVALID_ARGUMENT;
}

static trp_status check_backend(const struct config *config, enum backend previous, bool has_file,
                                trp_error *error)
{
    const char *directory = config->data.value;
    enum backend backend = get_configured_backend(config);
    if (backend == BACKEND_REMOTE && has_file)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "%s/" SQLITE_FILE " is a store, but store.node is %s; set store.node to "
                         "%s, or move " SQLITE_FILE "* to the data directory of %s",
                         directory, config_node_name(config, config->store.node),
                         config_node_name(config, config->cluster.self),
                         config_node_name(config, config->store.node));
    if (backend == BACKEND_POSTGRES && previous == BACKEND_SQLITE && has_file)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "store.url is set, but this node's store is %s/" SQLITE_FILE
                         "; remove store.url, or move " SQLITE_FILE "* and " MARKER_FILE
                         " out of %s to use PostgreSQL without that data",
                         directory, directory);
    if (backend == BACKEND_SQLITE && previous == BACKEND_POSTGRES)
        return trp__fail(error, TRP_INVALID_ARGUMENT,
                         "store.url is not set, but this node's store is in PostgreSQL; set "
                         "store.url, or delete %s/" MARKER_FILE " to use SQLite without that data",
                         directory);
    return backend == BACKEND_SQLITE && !has_file ? check_for_misplaced_store(config, error)
                                                  : TRP_OK;
}

trp_status trp__store_marker_check(const trp_node *node, unsigned *open_flags, trp_error *error)
{
    const struct config *config = &node->plan.config;
    bool is_used = config->store.url.value || node->plan.code.registry->of[TRP__STORED].count;
    *open_flags = is_used ? STORE_OPEN_NOW : 0;
    if (!config->data.value)
        return TRP_OK;
    enum backend previous = read_marker(node);
    bool has_file = has_sqlite_file(config->data.value);
    if (check_backend(config, previous, has_file, error) != TRP_OK)
        return trp__blame(config->data.origin, error);
    /* The first release wrote no marker, so any file counts as a store that was used. */
    char *misplaced = config->store.url.value ? find_misplaced_store(config) : nullptr;
    if (previous != BACKEND_NONE || has_file || misplaced)
        *open_flags = STORE_OPEN_NOW | STORE_MUST_EXIST;
    free(misplaced);
    return TRP_OK;
}

void trp__store_marker_add_advice(const trp_node *node, trp_error *error)
{
    const struct config *config = &node->plan.config;
    if (!strstr(error->text, MISSING_STORE_ADVICE))
        return;
    trp_error cause = *error;
    char *directory = find_misplaced_store(config);
    if (directory)
        trp__fail(error, TRP_INVALID_ARGUMENT,
                  "%s; to start with an empty store, move " SQLITE_FILE "* and any " MARKER_FILE
                  " out of %s",
                  cause.text, directory);
    else
        trp__fail(error, TRP_INVALID_ARGUMENT,
                  "%s; restore it, or delete %s/" MARKER_FILE " to start with an empty store",
                  cause.text, config->data.value);
    free(directory);
}
