/* Builds a tree from libyaml's events. Its own loader has no bound on depth, and lets repeated keys
 * and cyclic aliases through. */
#include "services/node/config_tree.h"

#include <errno.h>
#include <string.h>
#include <yaml.h>

#include "scheduler/base.h"

enum {
    FILE_BYTES_MAX = 1 << 20,
    /* What aliases may expand to. A few lines of them can otherwise ask for gigabytes. */
    COPIED_BYTES_MAX = 16 << 20,
};

static const char merge_key[] = "<<";

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* The latest. */
    const char *bytes;
    size_t size;
    struct config_node anchors; /* A copy of each finished value that has one, by its name. */
    size_t copied_bytes;
    trp_error *error;
};

static uint32_t line_of(yaml_mark_t mark)
{
    return (uint32_t)mark.line + 1;
}

/* libyaml decodes ahead of the parser, so it has only an offset for these, and no key applies. */
static trp_status encoding_fault(const struct reader *reader, const char *file)
{
    struct config_node place = {.file = file, .line = 1};
    for (size_t i = 0; i < reader->parser.problem_offset; i++)
        place.line += reader->bytes[i] == '\n';
    return trp__config_fault(&place, reader->error, "%s; save it as plain UTF-8 text",
                             reader->parser.problem);
}

/* YAML takes "[::1]:7000" for a broken list, and its own message does not help. */
static bool line_holds_ipv6_address(const struct reader *reader, uint32_t line)
{
    uint32_t current = 1;
    for (size_t i = 0; i + 1 < reader->size; i++) {
        if (current == line && memcmp(reader->bytes + i, "]:", 2) == 0)
            return true;
        current += reader->bytes[i] == '\n';
    }
    return false;
}

static trp_status syntax_fault(const struct reader *reader, const struct config_node *within)
{
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        trp__panic("out of memory");
    if (parser->error == YAML_READER_ERROR)
        return encoding_fault(reader, within->file);

    struct config_node place = *within;
    place.line = line_of(parser->problem_mark);
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return trp__config_fault(&place, reader->error, "a tab cannot indent YAML; use spaces");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`')
        return trp__config_fault(&place, reader->error, "a backtick is not YAML; remove it");
    if (line_holds_ipv6_address(reader, place.line))
        return trp__config_fault(&place, reader->error, "put an IPv6 address in quotes");
    if (parser->context && within->file)
        return trp__config_fault(&place, reader->error, "bad YAML: %s %s from line %u",
                                 parser->problem, parser->context, line_of(parser->context_mark));
    return trp__config_fault(&place, reader->error, "bad YAML: %s", parser->problem);
}

static trp_status advance(struct reader *reader, const struct config_node *within)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        return syntax_fault(reader, within);
    return TRP_OK;
}

static trp_status copy_value(struct reader *reader, struct config_node *to,
                             const struct config_node *from, const struct config_node *blamed);

static trp_status copy_missing_children(struct reader *reader, struct config_node *to,
                                        const struct config_node *from,
                                        const struct config_node *blamed)
{
    for (const struct config_node *each = from->first; each; each = each->next) {
        if (trp__config_find(to, each->key))
            continue;
        struct config_node *copy = trp__config_put(to, each->key);
        copy->file = each->file;
        copy->line = each->line;
        TRP_TRY(copy_value(reader, copy, each, blamed));
    }
    return TRP_OK;
}

static trp_status copy_value(struct reader *reader, struct config_node *to,
                             const struct config_node *from, const struct config_node *blamed)
{
    reader->copied_bytes += sizeof *to + (to->key ? strlen(to->key) : 0);
    reader->copied_bytes += from->text ? strlen(from->text) : 0;
    if (reader->copied_bytes > COPIED_BYTES_MAX || to->depth > CONFIG_DEPTH_MAX + 1)
        return trp__config_fault(blamed, reader->error, "aliases expand past %d MiB or %d levels",
                                 COPIED_BYTES_MAX >> 20, CONFIG_DEPTH_MAX);
    to->kind = from->kind;
    to->text = from->text ? must(strdup(from->text)) : nullptr;
    return copy_missing_children(reader, to, from, blamed);
}

/* An anchor is known only once its value has ended, which rules out cycles. */
static trp_status read_alias(struct reader *reader, struct config_node *node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct config_node *anchored = trp__config_find(&reader->anchors, name);
    if (!anchored)
        return trp__config_fault(
            node, reader->error,
            "the alias *%.80s must come after the end of the value marked &%.80s", name, name);
    return copy_value(reader, node, anchored, node);
}

static bool is_null(const yaml_event_t *scalar)
{
    const char *text = (const char *)scalar->data.scalar.value;
    return scalar->data.scalar.plain_implicit &&
           (!*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0);
}

static trp_status scalar_text(const struct reader *reader, const struct config_node *within,
                              const char **text)
{
    *text = (const char *)reader->event.data.scalar.value;
    if (strlen(*text) != reader->event.data.scalar.length)
        return trp__config_fault(within, reader->error, "holds a NUL character");
    /* Text pasted from a web page has these where it shows spaces, and YAML reads them as letters.
     */
    if (reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strstr(*text, "\u00a0"))
        return trp__config_fault(within, reader->error,
                                 "holds a no-break space; use a plain one, or quote the value");
    return TRP_OK;
}

static trp_status read_scalar(struct reader *reader, struct config_node *node)
{
    const char *text;
    TRP_TRY(scalar_text(reader, node, &text));
    if (!is_null(&reader->event)) {
        node->kind = CONFIG_TEXT;
        node->text = must(strdup(text));
    }
    return TRP_OK;
}

static trp_status read_value(struct reader *reader, struct config_node *node);

static trp_status read_list(struct reader *reader, struct config_node *list)
{
    list->kind = CONFIG_LIST;
    for (;;) {
        TRP_TRY(advance(reader, list));
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return TRP_OK;
        char index[16];
        snprintf(index, sizeof index, "%u", list->child_count);
        struct config_node *item = trp__config_put(list, index);
        item->line = line_of(reader->event.start_mark);
        TRP_TRY(read_value(reader, item));
    }
}

/* The value of a merge key goes to `merged`, and not into the map. */
static trp_status read_entry(struct reader *reader, struct config_node *map,
                             struct config_node *merged)
{
    uint32_t line = line_of(reader->event.start_mark);
    struct config_node place = *map;
    place.line = line;
    if (reader->event.type != YAML_SCALAR_EVENT)
        return trp__config_fault(&place, reader->error, "a key must be plain text");
    const char *key;
    TRP_TRY(scalar_text(reader, &place, &key));

    bool merging = strcmp(key, merge_key) == 0;
    const struct config_node *earlier = trp__config_find(map, key);
    if (merging && merged->kind != CONFIG_EMPTY)
        earlier = merged;
    if (earlier) {
        place = *earlier;
        place.line = line;
        return trp__config_fault(&place, reader->error, "repeated key; the first is on line %u",
                                 earlier->line);
    }
    struct config_node *value = merging ? merged : trp__config_put(map, key);
    value->line = line;
    TRP_TRY(advance(reader, value));
    return read_value(reader, value);
}

static trp_status read_entries(struct reader *reader, struct config_node *map,
                               struct config_node *merged)
{
    for (;;) {
        TRP_TRY(advance(reader, map));
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return TRP_OK;
        TRP_TRY(read_entry(reader, map, merged));
    }
}

/* The map's own keys win, and then those of the earlier sources. */
static trp_status merge(struct reader *reader, struct config_node *map,
                        const struct config_node *source)
{
    if (source->kind == CONFIG_TEXT)
        return trp__config_fault(source, reader->error, "only keys and values can be merged");
    if (source->kind == CONFIG_MAP)
        return copy_missing_children(reader, map, source, source);
    for (const struct config_node *each = source->first; each; each = each->next)
        TRP_TRY(merge(reader, map, each));
    return TRP_OK;
}

static trp_status read_map(struct reader *reader, struct config_node *map)
{
    map->kind = CONFIG_MAP;
    struct config_node merged = trp__config_stand_in(map, merge_key);
    trp_status status = read_entries(reader, map, &merged);
    if (status == TRP_OK)
        status = merge(reader, map, &merged);
    trp__config_clear(&merged);
    return status;
}

/* Reads a value of any kind but an alias, with the anchor and the tag that it may carry. */
static trp_status read_marked(struct reader *reader, struct config_node *node,
                              trp_status (*read)(struct reader *, struct config_node *),
                              const yaml_char_t *anchor, const yaml_char_t *tag)
{
    static const char standard_tags[] = "tag:yaml.org,2002:";
    if (tag && strncmp((const char *)tag, standard_tags, sizeof standard_tags - 1) != 0)
        return trp__config_fault(node, reader->error, "the tag %.80s is not supported", tag);
    if (!anchor)
        return read(reader, node);

    char *name = must(strdup((const char *)anchor)); /* The event is gone after `read`. */
    trp_status status = read(reader, node);
    if (status == TRP_OK)
        status = copy_value(reader, trp__config_put(&reader->anchors, name), node, node);
    free(name);
    return status;
}

/* Starts on the value's first event and ends on its last. */
static trp_status read_value(struct reader *reader, struct config_node *node)
{
    const yaml_event_t *event = &reader->event;
    TRP_TRY(trp__config_check_depth(node, reader->error));
    switch (event->type) {
    case YAML_ALIAS_EVENT:
        return read_alias(reader, node);
    case YAML_SEQUENCE_START_EVENT:
        return read_marked(reader, node, read_list, event->data.sequence_start.anchor,
                           event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return read_marked(reader, node, read_map, event->data.mapping_start.anchor,
                           event->data.mapping_start.tag);
    default:
        return read_marked(reader, node, read_scalar, event->data.scalar.anchor,
                           event->data.scalar.tag);
    }
}

static trp_status read_stream(struct reader *reader, struct config_node *node)
{
    TRP_TRY(advance(reader, node)); /* The stream starts. */
    TRP_TRY(advance(reader, node)); /* A document starts, unless there are only comments. */
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return TRP_OK;
    TRP_TRY(advance(reader, node));
    node->line = line_of(reader->event.start_mark);
    TRP_TRY(read_value(reader, node));
    TRP_TRY(advance(reader, node)); /* The document ends. */
    TRP_TRY(advance(reader, node));
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return TRP_OK;
    node->line = line_of(reader->event.start_mark);
    return trp__config_fault(node, reader->error, "a second YAML document starts here");
}

trp_status trp__config_parse(struct config_node *root, const char *name, const char *bytes,
                             size_t size, trp_error *error)
{
    root->file = name;
    root->line = 1;
    if (size > FILE_BYTES_MAX)
        return trp__config_fault(root, error, "larger than %d MiB", FILE_BYTES_MAX >> 20);

    struct reader reader = {.bytes = bytes, .size = size, .error = error};
    if (!yaml_parser_initialize(&reader.parser))
        trp__panic("out of memory");
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes, size);
    trp_status status = read_stream(&reader, root);
    trp__config_clear(&reader.anchors);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return status;
}

static trp_status unreadable(const char *path, trp_error *error)
{
    return trp__fail(error, TRP_INVALID_ARGUMENT, "%s: cannot read: %s", path, strerror(errno));
}

trp_status trp__config_parse_file(struct config_node *root, const char *path, trp_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return unreadable(path, error);
    char *bytes = must(malloc(FILE_BYTES_MAX + 1));
    size_t size = fread(bytes, 1, FILE_BYTES_MAX + 1, file);
    trp_status status =
        ferror(file) ? unreadable(path, error) : trp__config_parse(root, path, bytes, size, error);
    free(bytes);
    fclose(file);
    return status;
}
