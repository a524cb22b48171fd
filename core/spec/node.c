/* Typed values from a document's nodes. */
#include "spec/document.h"

static bool is_empty(const struct node *node)
{
    return node->kind == NODE_TEXT && node->style == STYLE_PLAIN &&
           g_strv_contains(WORDS("", "~", "null", "Null", "NULL"), node->text);
}

const struct node *node_get(const struct node *map, const char *key)
{
    for (int i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (g_str_equal(map->keys[i]->text, key))
            return is_empty(map->values[i]) ? NULL : map->values[i];
    return NULL;
}

bool node_need(const struct node *map, const char *key, const char *example,
               const struct node **value, ako_error *err)
{
    *value = node_get(map, key);
    return *value ||
           fail_at(err, map, "'%s' is missing; add it, as in '%s: %s'", key, key, example);
}

bool node_check_map(const struct node *node, const char *const *keys, ako_error *err)
{
    if (node->kind == NODE_LIST)
        return fail_at(err, node, "expected 'key: value' pairs, not a list");
    if (node->kind == NODE_TEXT)
        return fail_at(err, node, "expected 'key: value' pairs, not '%.64s'", node->text);
    for (int i = 0; keys && i < node->count; i++)
        if (!g_strv_contains(keys, node->keys[i]->text))
            return fail_unknown(err, "key", node->keys[i]->text, keys) ||
                   fail_in(err, node->keys[i]);
    return true;
}

int node_length(const struct node *node)
{
    return !node ? 0 : node->kind == NODE_LIST ? node->count : 1;
}

const struct node *node_item(const struct node *node, int index)
{
    return node->kind == NODE_LIST ? node->values[index] : node;
}

bool node_text(const struct node *node, const char **text, ako_error *err)
{
    if (node->kind == NODE_LIST)
        return fail_at(err, node, "expected one value, not a list");
    if (node->kind == NODE_MAP)
        return fail_at(err, node,
                       "expected one value, not a mapping; put quotes around text that holds ': '");
    *text = node->text;
    return true;
}

bool node_integer(const struct node *node, int64_t *value, ako_error *err)
{
    const char *text;
    return node_text(node, &text, err) && (text_integer(text, value, err) || fail_in(err, node));
}

bool node_real(const struct node *node, double *value, ako_error *err)
{
    const char *text;
    return node_text(node, &text, err) && (text_real(text, value, err) || fail_in(err, node));
}

bool node_flag(const struct node *node, bool *value, ako_error *err)
{
    int index;
    if (!node)
        return true;
    if (!node_choice(node, "value", WORDS("false", "true", "no", "yes", "off", "on", "0", "1"),
                     &index, NULL))
        return fail_at(err, node, "expected true or false");
    *value = index % 2;
    return true;
}

bool node_choice(const struct node *node, const char *what, const char *const *words, int *index,
                 ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return false;
    for (*index = 0; words[*index]; ++*index)
        if (g_ascii_strcasecmp(text, words[*index]) == 0)
            return true;
    (void)fail_unknown(err, what, text, words);
    return fail_in(err, node);
}

bool node_path(const struct node *node, char **path, ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return false;
    if (!*text)
        return fail_at(err, node, "expected a path");
    g_autofree char *folder = g_path_get_dirname(node->path);
    g_autofree char *joined =
        g_path_is_absolute(text) ? g_strdup(text) : g_build_filename(folder, text, NULL);
    *path = text_absolute_path(joined);
    return true;
}
