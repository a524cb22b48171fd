/* libyaml's events to a tree. Its own loader has no limits and allows duplicate keys. */
#include "spec/document.h"
#include <yaml.h>

#define QUOTING "put quotes around an expression that starts with ! or holds '?' or ': '"

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    struct document *document;
    const char *text, *path;
    int first_line;
    GHashTable *anchors;
    size_t weight;
};

static void *keep(struct builder *builder, void *memory)
{
    g_ptr_array_add(builder->document->memory, memory);
    return memory;
}

static struct node *new_node(struct builder *builder, struct node node)
{
    return keep(builder, g_memdup2(&node, sizeof node));
}

static struct node place_of(const struct builder *builder, yaml_mark_t mark)
{
    return (struct node){.path = builder->path, .line = builder->first_line + (int)mark.line};
}

/* libyaml says what it expected, which is seldom what went wrong on that line (from 0). */
static const char *cure_for(const char *text, size_t line)
{
    for (; line > 0 && strchr(text, '\n'); line--)
        text = strchr(text, '\n') + 1;
    if (text[strspn(text, " ")] == '\t')
        return "indent with spaces, not tabs";
    if (g_strstr_len(text, strchrnul(text, '\n') - text, "\u00a0"))
        return "replace the no-break spaces on this line with plain ones";
    if (g_str_has_prefix(text, "```"))
        return "remove the Markdown fence";
    return "check the indentation and brackets, and " QUOTING;
}

/* A no-break space where YAML needs a plain one joins lines, so libyaml objects further down. */
static bool find_no_break_space(const char *text, size_t last_line, int *line)
{
    g_autoptr(GRegex) pattern = g_regex_new("^[ -]*+(?:\\w++:)?\u00a0", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    if (!g_regex_match(pattern, text, 0, &match) || !g_match_info_fetch_pos(match, 0, &start, NULL))
        return false;
    *line = text_line(text, text + start) - 1;
    return (size_t)*line <= last_line;
}

static bool next_event(struct builder *builder, ako_error *err)
{
    const yaml_parser_t *parser = &builder->parser;
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return true;
    struct node place = place_of(builder, parser->problem_mark);
    if (parser->error == YAML_READER_ERROR) {
        place.line += text_line(builder->text, builder->text + parser->problem_offset) - 1;
        return fail_at(err, &place, "bad YAML: %s", parser->problem);
    }
    int line = 0;
    if (find_no_break_space(builder->text, parser->problem_mark.line, &line)) {
        place.line = builder->first_line + line;
        return fail_at(err, &place, "bad YAML: %s", cure_for(builder->text, line));
    }
    g_autofree char *context = parser->context
                                   ? g_strdup_printf(" %s from line %d", parser->context,
                                                     place_of(builder, parser->context_mark).line)
                                   : g_strdup("");
    return fail_at(err, &place, "bad YAML: %s%s; %s", parser->problem, context,
                   cure_for(builder->text, parser->problem_mark.line));
}

static bool add_weight(struct builder *builder, size_t weight, const struct node *place,
                       ako_error *err)
{
    builder->weight += weight;
    return builder->weight <= (size_t)MAX_DOCUMENT_MIB << 20 ||
           fail_at(err, place, "too many values: with aliases written out, the limit is %d MiB",
                   MAX_DOCUMENT_MIB);
}

static bool is_plain(const struct node *node)
{
    return node->kind == NODE_TEXT && node->style == STYLE_PLAIN;
}

static int balance(const char *text, const char *brackets)
{
    int open = 0;
    for (; *text; text++)
        open += (*text == brackets[0]) - (*text == brackets[1]);
    return open;
}

/* Joins to items[index] the pieces that follow it, and returns how many items these were. In a
 * mapping (`stride` 2) a piece has become a key with no value. */
static guint rejoin(struct builder *builder, GPtrArray *items, guint index, guint stride)
{
    const struct node **item = (const struct node **)items->pdata;
    if (!is_plain(item[index]))
        return 0;
    const char *brackets = stride == 2 && balance(item[index]->text, "()") <= 0 ? "<>" : "()";
    g_autoptr(GString) text = g_string_new(item[index]->text);
    guint next = index + 1;
    for (int open = balance(text->str, brackets); open > 0 && next < items->len; next += stride) {
        if (!is_plain(item[next]) ||
            (stride == 2 && (!is_plain(item[next + 1]) || *item[next + 1]->text)))
            break;
        g_string_append_printf(text, ", %s", item[next]->text);
        open += balance(item[next]->text, brackets);
    }
    if (next > index + 1) {
        struct node *whole = new_node(builder, *item[index]);
        whole->text = keep(builder, g_strdup(text->str));
        item[index] = whole;
    }
    return next - index - 1;
}

static void finish_list(struct builder *builder, struct node *list, GPtrArray *items, bool is_flow)
{
    list->values = keep(builder, g_new(const struct node *, items->len));
    for (guint i = 0; i < items->len; i++) {
        guint pieces = is_flow ? rejoin(builder, items, i, 1) : 0;
        list->values[list->count++] = items->pdata[i];
        i += pieces;
    }
}

/* Adds the pairs under `<<` whose keys the mapping lacks. */
static bool merge(const struct node *sources, GHashTable *seen, GPtrArray *keys, GPtrArray *values,
                  ako_error *err)
{
    for (int i = 0; i < node_length(sources); i++) {
        const struct node *source = node_item(sources, i);
        if (!node_check_map(source, NULL, err))
            return false;
        for (int k = 0; k < source->count; k++)
            if (g_hash_table_add(seen, (char *)source->keys[k]->text)) {
                g_ptr_array_add(keys, (void *)source->keys[k]);
                g_ptr_array_add(values, (void *)source->values[k]);
            }
    }
    return true;
}

static bool finish_map(struct builder *builder, struct node *map, GPtrArray *items, bool is_flow,
                       ako_error *err)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    const struct node *merged = NULL;
    for (guint i = 0; i < items->len; i += 2) {
        const struct node *key = items->pdata[i];
        if (key->kind != NODE_TEXT)
            return fail_at(err, key, "a key must be a name");
        if (!g_hash_table_add(seen, (char *)key->text))
            return fail_at(err, key, "duplicate key '%.64s'; keep one", key->text);
        guint pieces = is_flow ? rejoin(builder, items, i + 1, 2) : 0;
        if (g_str_equal(key->text, "<<")) {
            merged = items->pdata[i + 1];
        } else {
            g_ptr_array_add(keys, (void *)key);
            g_ptr_array_add(values, items->pdata[i + 1]);
        }
        i += pieces;
    }
    if (!merge(merged, seen, keys, values, err))
        return false;
    map->count = (int)keys->len;
    map->keys = keep(builder, g_ptr_array_steal(keys, NULL));
    map->values = keep(builder, g_ptr_array_steal(values, NULL));
    return true;
}

static bool read_node(struct builder *builder, int depth, const struct node **result,
                      ako_error *err);

static bool read_collection(struct builder *builder, struct node *node, int depth, ako_error *err)
{
    const yaml_event_t *event = &builder->event;
    node->kind = event->type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    bool is_flow = node->kind == NODE_MAP
                       ? event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                       : event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    if (depth >= MAX_DOCUMENT_DEPTH)
        return fail_at(err, node, "nested deeper than the limit of %d", MAX_DOCUMENT_DEPTH);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (const struct node *item;; g_ptr_array_add(items, (void *)item)) {
        if (!next_event(builder, err))
            return false;
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
            break;
        if (!read_node(builder, depth + 1, &item, err))
            return false;
    }
    if (node->kind == NODE_MAP)
        return finish_map(builder, node, items, is_flow, err);
    finish_list(builder, node, items, is_flow);
    return true;
}

static bool read_text(struct builder *builder, struct node *node, ako_error *err)
{
    const yaml_event_t *event = &builder->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    node->text = keep(builder, g_strdup((const char *)event->data.scalar.value));
    node->style = style == YAML_PLAIN_SCALAR_STYLE     ? STYLE_PLAIN
                  : style == YAML_LITERAL_SCALAR_STYLE ? STYLE_LITERAL
                  : style == YAML_FOLDED_SCALAR_STYLE  ? STYLE_FOLDED
                                                       : STYLE_QUOTED;
    if (strlen(node->text) != event->data.scalar.length)
        return fail_at(err, node, "text cannot hold a NUL character");
    return add_weight(builder, event->data.scalar.length, node, err);
}

static bool read_alias(struct builder *builder, const struct node *place,
                       const struct node **result, ako_error *err)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    *result = g_hash_table_lookup(builder->anchors, name);
    if (!*result)
        return fail_at(err, place, "no finished value above has the anchor '&%.64s'", name);
    return add_weight(builder, (*result)->weight, place, err);
}

/* Reads the node that starts with the current event. */
static bool read_node(struct builder *builder, int depth, const struct node **result,
                      ako_error *err)
{
    const yaml_event_t *event = &builder->event;
    struct node *node = new_node(builder, place_of(builder, event->start_mark));
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(builder, node, result, err);
    /* The events for text, lists and mappings all start with an anchor and a tag. */
    const char *tag = (const char *)event->data.scalar.tag;
    g_autofree char *anchor = g_strdup((const char *)event->data.scalar.anchor);
    if (tag)
        return fail_at(err, node, "YAML reads '%.64s' as a tag; " QUOTING, tag);
    size_t before = builder->weight;
    if (!add_weight(builder, 4, node, err) ||
        !(event->type == YAML_SCALAR_EVENT ? read_text(builder, node, err)
                                           : read_collection(builder, node, depth, err)))
        return false;
    node->weight = builder->weight - before;
    if (anchor)
        g_hash_table_insert(builder->anchors, g_steal_pointer(&anchor), node);
    *result = node;
    return true;
}

static bool skip_events(struct builder *builder, int count, ako_error *err)
{
    while (count-- > 0)
        if (!next_event(builder, err))
            return false;
    return true;
}

static bool read_stream(struct builder *builder, ako_error *err)
{
    struct node place = place_of(builder, (yaml_mark_t){0});
    /* libyaml takes quadratic time over these, and tags have no use here. */
    if (strstr(builder->text, "\n%TAG"))
        return fail_at(err, &place, "%%TAG directives are not supported; remove them");
    if (!skip_events(builder, 2, err))
        return false;
    if (builder->event.type == YAML_STREAM_END_EVENT)
        return fail_at(err, &place, "expected 'key: value' lines, and found nothing");
    if (!next_event(builder, err) || !read_node(builder, 0, &builder->document->root, err) ||
        !skip_events(builder, 2, err))
        return false;
    place = place_of(builder, builder->event.start_mark);
    return builder->event.type == YAML_STREAM_END_EVENT ||
           fail_at(err, &place, "a second YAML document starts here; keep one to a file");
}

struct document *document_parse(const char *text, const char *path, int first_line, ako_error *err)
{
    g_autoptr(document_t) document = g_new0(struct document, 1);
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    document->memory = g_ptr_array_new_with_free_func(g_free);
    struct builder builder = {
        .document = document, .text = text, .first_line = first_line, .anchors = anchors};
    builder.path = keep(&builder, g_strdup(path));
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)text, strlen(text));
    bool ok = read_stream(&builder, err);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return ok ? g_steal_pointer(&document) : NULL;
}

struct document *document_load(const char *path, ako_error *err)
{
    g_autofree char *text = text_read(path, MAX_DOCUMENT_MIB, err);
    return text ? document_parse(text, path, 1, err) : NULL;
}

void document_free(struct document *document)
{
    if (!document)
        return;
    g_ptr_array_unref(document->memory);
    g_free(document);
}
