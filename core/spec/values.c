/* The kinds of value that specs and variants share, from nodes to JSON. */
#include "spec/reader.h"

json_t *add_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    json_object_set_new(object, key, array);
    return array;
}

json_t *add_named(json_t *array, const char *name)
{
    json_t *object = json_pack("{ss}", "name", name);
    json_array_append_new(array, object);
    return object;
}

G_GNUC_PRINTF(2, 3) static void scope_add(json_t *scope, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *name = g_strdup_vprintf(format, args);
    va_end(args);
    json_object_set_new(scope, name, json_true());
}

json_t *scope_of_axes(const json_t *axes)
{
    json_t *scope = json_object(), *axis, *choice;
    size_t i, k;
    scope_add(scope, "sizeof(T)");
    json_array_foreach(axes, i, axis)
    {
        const char *name = json_string_value(json_object_get(axis, "name"));
        const char *kind = json_string_value(json_object_get(axis, "kind"));
        g_autofree char *upper = g_ascii_strup(name, -1);
        scope_add(scope, "%s", name);
        if (g_str_equal(kind, "fixed") || g_str_equal(kind, "option"))
            scope_add(scope, "%s", upper);
        json_array_foreach(json_object_get(axis, "choices"), k, choice) if (json_is_string(choice))
            scope_add(scope, "%s", json_string_value(choice));
    }
    return scope;
}

json_t *scope_of_launch(const struct signature *signature)
{
    json_t *scope = scope_of_axes(json_object_get(signature->json, "axes"));
    scope_add(scope, "sm");
    scope_add(scope, "sm_count");
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        scope_add(scope, "%s.align", tensor->name);
        for (int k = 0; k < tensor->rank; k++)
            scope_add(scope, "%s.stride%d", tensor->name, k);
        if (tensor->is_output)
            scope_add(scope, "%s.in_place", tensor->name);
    }
    return scope;
}

static bool resolve(const void *scope, const char *name, struct expr_name *found, ako_error *err)
{
    const json_t *entry = json_object_get(scope, name);
    *found = (struct expr_name){EXPR_SLOT, 0};
    if (json_is_string(entry))
        return fail(err, AKO_BAD_INPUT, "'%s' is %s, so an integer expression cannot use it", name,
                    json_string_value(entry));
    if (entry)
        return true;
    g_autofree const char **names = names_of(scope);
    return fail_unknown(err, "name", name, names);
}

bool scope_check(const json_t *scope, const char *text, ako_error *err)
{
    struct expr *expr = expr_parse(text, resolve, scope, err);
    if (!expr)
        return false;
    expr_free(expr);
    return true;
}

static json_t *expression_of(const struct node *node, const json_t *scope, ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return NULL;
    g_autofree char *line = g_strstrip(g_strdelimit(g_strdup(text), "\n", ' '));
    if (scope_check(scope, line, err))
        return json_string(line);
    (void)fail_in(err, node);
    return NULL;
}

bool read_expression(const struct node *node, const json_t *scope, json_t *object, const char *key,
                     ako_error *err)
{
    return json_object_set_new(object, key, expression_of(node, scope, err)) == 0;
}

bool read_expressions(const struct node *node, const json_t *scope, int limit, json_t *object,
                      const char *key, ako_error *err)
{
    json_t *array = add_array(object, key);
    if (node_length(node) > limit)
        return fail_at(err, node, "'%s' has %d items; the limit is %d", key, node->count, limit);
    for (int i = 0; i < node_length(node); i++)
        if (json_array_append_new(array, expression_of(node_item(node, i), scope, err)) != 0)
            return false;
    return true;
}

bool read_flag(const struct node *map, const char *key, json_t *object, ako_error *err)
{
    bool value = json_is_true(json_object_get(object, key));
    if (!node_flag(node_get(map, key), &value, err))
        return false;
    if (value)
        json_object_set_new(object, key, json_true());
    else
        json_object_del(object, key);
    return true;
}

/* A word may be a type's name, such as `unsigned int` or `lib::tile`. */
static bool read_choice(const struct node *node, json_t **choice, ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return false;
    int64_t value = text_truth(text);
    if (value < 0 && (g_ascii_isalpha(*text) || *text == '_')) {
        if (text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_: ")])
            return fail_at(err, node, "'%.64s' is neither an integer nor a word", text);
        *choice = json_string(text);
        return true;
    }
    if (value < 0 && !node_integer(node, &value, err))
        return false;
    *choice = json_integer(value);
    return true;
}

bool read_choices(const struct node *node, int limit, json_t *choices, ako_error *err)
{
    json_auto_t *seen = json_object();
    if (node_length(node) < 1 || node_length(node) > limit)
        return fail_at(err, node, "list from 1 to %d values", limit);
    for (int i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        json_t *choice;
        if (!read_choice(item, &choice, err))
            return false;
        json_array_append_new(choices, choice);
        g_autofree char *key = json_dumps(choice, JSON_ENCODE_ANY);
        if (json_object_get(seen, key))
            return fail_at(err, item, "'%.64s' is listed twice; keep one", item->text);
        json_object_set(seen, key, choice);
    }
    return true;
}

bool check_section(const struct node *map, int used, int limit, const char *what, ako_error *err)
{
    if (!map)
        return true;
    return node_check_map(map, NULL, err) &&
           (used + map->count <= limit ||
            fail_at(err, map->keys[limit - used], "too many %s; the limit is %d", what, limit));
}
