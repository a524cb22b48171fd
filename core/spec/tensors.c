/* A spec's inputs and outputs. */
#include "spec/reader.h"

/* Sets *dtype to DTYPE_FP32 for T, which is some floating type. */
static bool read_layout(const struct node *node, const json_t *scope, json_t *tensor,
                        enum dtype *dtype, ako_error *err)
{
    const struct node *shape = node_get(node, "shape"), *type = node_get(node, "dtype");
    *dtype = DTYPE_FP32;
    if (!json_object_get(tensor, "shape") && !node_need(node, "shape", "[rows, 4]", &shape, err))
        return false;
    if (shape && node_length(shape) == 0)
        return fail_at(err, shape, "a shape needs an extent; write [1] for a single element");
    if (shape && !read_expressions(shape, scope, MAX_RANK, tensor, "shape", err))
        return false;
    if (type && g_strcmp0(type->text, "T") == 0)
        json_object_del(tensor, "dtype");
    else if (type && !read_dtype(type, dtype, err))
        return false;
    else if (type)
        json_object_set_new(tensor, "dtype", json_string(dtype_info(*dtype)->name));
    return read_flag(node, "strided", tensor, err);
}

static bool read_ends(const struct node *node, enum dtype dtype, json_t *values, ako_error *err)
{
    if (read_range(node, dtype, values, err))
        return true;
    if (err && dtype_info(dtype)->is_integer && strstr(err->message, "not a finite number"))
        error_set(err, AKO_BAD_INPUT,
                  "%s; for indices into an axis, write {below: AXIS}, with 'also: -1' if one value "
                  "means none",
                  err->message);
    return false;
}

static bool read_values(const struct node *node, const json_t *scope, enum dtype dtype,
                        json_t *values, ako_error *err)
{
    static const char *const keys[] = {"range",    "below",         "lengths", "offsets",
                                       "distinct", "may_end_short", "also",    NULL};
    if (node->kind != NODE_MAP)
        return read_ends(node, dtype, values, err);
    if (!node_check_map(node, keys, err) || !read_flag(node, "distinct", values, err) ||
        !read_flag(node, "may_end_short", values, err))
        return false;
    const char *form = NULL;
    int forms = 0;
    for (int i = 0; i < 4; i++)
        if (node_get(node, keys[i]) && !forms++)
            form = keys[i];
    if (forms != 1)
        return fail_at(err, node, "'values' takes one of range, below, lengths and offsets");
    const struct node *also = node_get(node, "also");
    int64_t mark = 0;
    if (also && !(node_integer(also, &mark, err) &&
                  json_object_set_new(values, "also", json_integer(mark)) == 0))
        return false;
    if (((also || json_object_get(values, "distinct")) && !g_str_equal(form, "below")) ||
        (json_object_get(values, "may_end_short") && !g_str_equal(form, "offsets")))
        return fail_at(err, node,
                       "'distinct' and 'also' go with 'below', 'may_end_short' with 'offsets'");
    if (g_str_equal(form, "range"))
        return read_ends(node_get(node, form), dtype, values, err);
    if (!dtype_info(dtype)->is_integer)
        return fail_at(err, node, "'%s' is for integers; add 'dtype: int32'", form);
    return read_expression(node_get(node, form), scope, values, form, err);
}

static bool read_special(const struct node *node, enum dtype dtype, json_t *tensor, ako_error *err)
{
    /* A word means the same as the one three places before it. */
    const char *const *words = WORDS("-inf", "inf", "nan", "-.inf", ".inf", ".nan", "-infinity",
                                     "infinity", "+nan", "-Inf", "+inf");
    bool listed[3] = {false};
    if (dtype_info(dtype)->is_integer)
        return fail_at(err, node, "an integer tensor has no special values");
    for (int i = 0, index; i < node_length(node); i++) {
        if (!node_choice(node_item(node, i), "special value", words, &index, err))
            return false;
        listed[index % 3] = true;
    }
    json_t *special = add_array(tensor, "special");
    for (int i = 0; i < 3; i++)
        if (listed[i])
            json_array_append_new(special, json_string(words[i]));
    return true;
}

static bool read_input(const struct node *node, const json_t *scope, json_t *tensor, ako_error *err)
{
    const struct node *values = node_get(node, "values"), *special = node_get(node, "special");
    const struct node *packing = node_get(node, "packing");
    enum dtype dtype;
    if (!node_check_map(node,
                        WORDS("shape", "dtype", "strided", "constant", "values", "special",
                              "packing", "partly_used"),
                        err) ||
        !read_layout(node, scope, tensor, &dtype, err) ||
        !read_flag(node, "constant", tensor, err) || !read_flag(node, "partly_used", tensor, err))
        return false;
    if (!values && (dtype == DTYPE_INT32 || dtype == DTYPE_INT64))
        return fail_at(err, node,
                       "an %s input needs 'values', so that tests stay legal: {below: AXIS} for "
                       "indices, or [low, high]",
                       dtype_info(dtype)->name);
    if (dtype == DTYPE_INT4 && json_object_get(tensor, "partly_used") &&
        json_array_size(json_object_get(tensor, "shape")) == 1)
        return fail_at(err, node, "a 'partly_used' int4 input needs rows; give it two dimensions");
    if (values)
        json_object_set_new(tensor, "values", json_object());
    return (!values || read_values(values, scope, dtype, json_object_get(tensor, "values"), err)) &&
           (!node_length(special) || read_special(special, dtype, tensor, err)) &&
           (!packing || read_packing(packing, tensor, err));
}

/* Takes the named input out of `free_inputs`, since two outputs cannot share its memory. */
static bool take_input(const struct node *node, json_t *free_inputs, json_t **input, ako_error *err)
{
    const char *name;
    if (!node_text(node, &name, err))
        return false;
    *input = json_object_get(free_inputs, name);
    if (!*input) {
        g_autofree const char **names = names_of(free_inputs);
        (void)fail_unknown(err, "input", name, names);
        return fail_in(err, node);
    }
    if (json_is_null(*input))
        return fail_at(err, node, "another output already uses the memory of '%s'", name);
    if (json_object_get(*input, "constant"))
        return fail_at(err, node, "'%s' is constant, so no output can use its memory", name);
    json_object_set_new(free_inputs, name, json_null());
    return true;
}

static char *canonical_value(const json_t *tensor, const char *key)
{
    g_autofree char *text = json_dumps(json_object_get(tensor, key), JSON_ENCODE_ANY);
    return text_canonical(text ? text : "");
}

static bool read_alias(const struct node *node, const char *key, const json_t *scope,
                       json_t *free_inputs, json_t *tensor, ako_error *err)
{
    static const char *const shared[] = {"shape", "dtype", "strided", NULL};
    const struct node *alias = node_get(node, key);
    json_t *input;
    enum dtype dtype;
    if (!take_input(alias, free_inputs, &input, err))
        return false;
    json_object_set_new(tensor, key, json_string(alias->text));
    for (int i = 0; shared[i]; i++)
        if (json_object_get(input, shared[i]))
            json_object_set(tensor, shared[i], json_object_get(input, shared[i]));
    if (!read_layout(node, scope, tensor, &dtype, err))
        return false;
    for (int i = 0; shared[i]; i++) {
        g_autofree char *ours = canonical_value(tensor, shared[i]);
        g_autofree char *theirs = canonical_value(input, shared[i]);
        if (!g_str_equal(ours, theirs))
            return fail_at(err, node_get(node, shared[i]),
                           "'%s' differs from that of '%s'; leave it out to take the input's",
                           shared[i], alias->text);
    }
    return true;
}

static bool read_output(const struct node *node, const json_t *scope, json_t *free_inputs,
                        json_t *tensor, ako_error *err)
{
    bool updates = node_get(node, "updates"), may_alias = node_get(node, "may_alias");
    enum dtype dtype;
    json_object_set_new(tensor, "output", json_true());
    if (!node_check_map(node, WORDS("shape", "dtype", "strided", "updates", "may_alias"), err))
        return false;
    if (updates && may_alias)
        return fail_at(err, node, "an output takes 'updates' or 'may_alias', not both");
    if (updates || may_alias)
        return read_alias(node, updates ? "updates" : "may_alias", scope, free_inputs, tensor, err);
    return read_layout(node, scope, tensor, &dtype, err);
}

bool read_tensors(const struct node *root, json_t *names, const json_t *scope, json_t *interface,
                  ako_error *err)
{
    const struct node *inputs = node_get(root, "inputs"), *outputs;
    json_t *array = add_array(interface, "tensors");
    json_auto_t *free_inputs = json_object();
    if (!check_section(inputs, 0, MAX_TENSORS, "tensors", err) ||
        !node_need(root, "outputs", "{y: {shape: [rows]}}", &outputs, err) ||
        !check_section(outputs, inputs ? inputs->count : 0, MAX_TENSORS, "tensors", err))
        return false;
    for (int i = 0; inputs && i < inputs->count; i++) {
        json_t *tensor = add_named(array, inputs->keys[i]->text);
        if (!names_claim(names, inputs->keys[i], "an input", err) ||
            !read_input(inputs->values[i], scope, tensor, err))
            return false;
        json_object_set(free_inputs, inputs->keys[i]->text, tensor);
    }
    for (int i = 0; i < outputs->count; i++)
        if (!names_claim(names, outputs->keys[i], "an output", err) ||
            !read_output(outputs->values[i], scope, free_inputs,
                         add_named(array, outputs->keys[i]->text), err))
            return false;
    return outputs->count > 0 || fail_at(err, outputs, "an op needs an output");
}
