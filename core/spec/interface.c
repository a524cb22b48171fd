/* A spec's axes, options, scalars and requirements. */
#include "spec/reader.h"
#include <float.h>
#include <math.h>

enum { MAX_OPTION_CHOICES = 256 };

/* A fixed axis or an option is defined in upper case too. */
static bool claim_axis(json_t *names, const struct node *key, bool is_compiled_in, ako_error *err)
{
    g_autofree char *upper = g_ascii_strup(key->text, -1);
    if (!names_claim(names, key, "an axis or option", err))
        return false;
    if (g_str_equal(upper, key->text) || (!is_compiled_in && names_is_reserved(upper)))
        return true;
    if (!names_check(names, upper, err))
        return fail_within(err, "'%s' in upper case: ", key->text) || fail_in(err, key);
    json_object_set_new(names, upper, json_sprintf("the upper-case name of '%s'", key->text));
    return true;
}

static bool read_axis(const struct node *key, const struct node *node, json_t *names, json_t *axis,
                      ako_error *err)
{
    const char *const *kinds = WORDS("dynamic", "fixed", "capacity");
    const struct node *kind_node = node, *max_node = node_get(node, "max");
    int kind;
    int64_t max;
    if (node->kind == NODE_MAP && (!node_check_map(node, WORDS("kind", "max"), err) ||
                                   !node_need(node, "kind", "capacity", &kind_node, err)))
        return false;
    if (!node_choice(kind_node, "kind of axis", kinds, &kind, err) ||
        !claim_axis(names, key, kind == AXIS_FIXED, err))
        return false;
    json_object_set_new(axis, "kind", json_string(kinds[kind]));
    if (kind != AXIS_CAPACITY)
        return !max_node ||
               fail_at(err, max_node, "only a capacity has a 'max'; bound others in 'requires'");
    if (!max_node)
        return fail_at(err, node, "a capacity needs its maximum: {kind: capacity, max: 4096}");
    if (!node_integer(max_node, &max, err))
        return false;
    json_object_set_new(axis, "max", json_integer(max));
    return max >= 1 || fail_at(err, max_node, "'max' must be at least 1");
}

static bool read_option(const struct node *key, const struct node *node, json_t *names,
                        json_t *axis, ako_error *err)
{
    json_object_set_new(axis, "kind", json_string("option"));
    json_t *choices = add_array(axis, "choices");
    if (!claim_axis(names, key, true, err) || !read_choices(node, MAX_OPTION_CHOICES, choices, err))
        return false;
    bool has_words = json_is_string(json_array_get(choices, 0));
    for (int i = 0; i < node_length(node); i++) {
        if (json_is_string(json_array_get(choices, i)) != has_words)
            return fail_at(err, node_item(node, i), "an option takes words or integers, not both");
        if (has_words && !names_claim(names, node_item(node, i), "an option's word", err))
            return false;
    }
    return true;
}

static bool read_axes(const struct node *root, json_t *names, json_t *array, ako_error *err)
{
    const struct node *axes = node_get(root, "axes"), *options = node_get(root, "options");
    if (!check_section(axes, 0, MAX_AXES, "axes", err) ||
        !check_section(options, axes ? axes->count : 0, MAX_AXES, "axes and options", err))
        return false;
    for (int i = 0; axes && i < axes->count; i++)
        if (!read_axis(axes->keys[i], axes->values[i], names, add_named(array, axes->keys[i]->text),
                       err))
            return false;
    for (int i = 0; options && i < options->count; i++)
        if (!read_option(options->keys[i], options->values[i], names,
                         add_named(array, options->keys[i]->text), err))
            return false;
    return true;
}

bool read_dtype(const struct node *node, enum dtype *dtype, ako_error *err)
{
    const char *text, *names[DTYPE_COUNT + 1] = {0};
    if (!node_text(node, &text, err))
        return false;
    ako_error unsupported = {0};
    if (dtype_parse(text, dtype, &unsupported))
        return true;
    for (int i = 0; i < DTYPE_COUNT; i++)
        names[i] = dtype_info(i)->name;
    /* uint8 is one letter from int8, but it is another type and no slip. */
    bool is_type =
        g_regex_match_simple("(int|f|fp|float)(\\d|16|32|64|128)$", text, G_REGEX_CASELESS, 0);
    struct nearest nearest = text_nearest(text, names);
    if (is_type || !*nearest.hint || nearest.distance > 1)
        return fail_at(err, node, "%s", unsupported.message);
    return fail_at(err, node, "unknown dtype '%s'%s", text, nearest.hint);
}

/* Values travel as doubles, which hold integers up to 2^53. */
static bool read_value(const struct node *node, enum dtype dtype, double *value, ako_error *err)
{
    const struct dtype_info *info = dtype_info(dtype);
    if (!node_real(node, value, err))
        return false;
    double bound = ldexp(1, MIN(info->bits - 1, 53));
    bool fits = info->is_integer ? *value == trunc(*value) && *value >= -bound && *value < bound
                                 : fabs(*value) <= FLT_MAX;
    return fits || fail_at(err, node, "%.64s does not fit %s", node->text, info->name);
}

bool read_range(const struct node *node, enum dtype dtype, json_t *object, ako_error *err)
{
    double low, high;
    if (node_length(node) != 2)
        return fail_at(err, node, "a range is [low, high]");
    if (!read_value(node->values[0], dtype, &low, err) ||
        !read_value(node->values[1], dtype, &high, err))
        return false;
    json_object_set_new(object, "range", json_pack("[ff]", low, high));
    return low <= high || fail_at(err, node, "a range is [low, high]; swap these two");
}

static bool read_default(const struct node *node, enum dtype dtype, json_t *scalar, ako_error *err)
{
    double value, low = -INFINITY, high = INFINITY;
    if (!read_value(node, dtype, &value, err))
        return false;
    json_unpack(scalar, "{s?[FF]}", "range", &low, &high);
    json_object_set_new(scalar, "default", json_real(value));
    return (value >= low && value <= high) ||
           fail_at(err, node, "the default %.64s is outside 'range'; widen the range", node->text);
}

static bool read_scalar(const struct node *node, json_t *scalar, ako_error *err)
{
    const struct node *type = node_get(node, "type"), *range = node_get(node, "range");
    const struct node *value = node_get(node, "default");
    enum dtype dtype = DTYPE_FP32;
    if (node->kind == NODE_MAP && !node_check_map(node, WORDS("type", "default", "range"), err))
        return false;
    if (!range && !value)
        return fail_at(err, node,
                       "a scalar needs a default or a range: {default: 1, range: [0, 2]}");
    if (type && !read_dtype(type, &dtype, err))
        return false;
    if (dtype != DTYPE_FP32 && dtype != DTYPE_INT32 && dtype != DTYPE_INT64)
        return fail_at(err, type, "a scalar's type is fp32, int32 or int64");
    json_object_set_new(scalar, "type", json_string(dtype_info(dtype)->name));
    return (!range || read_range(range, dtype, scalar, err)) &&
           (!value || read_default(value, dtype, scalar, err));
}

static bool read_scalars(const struct node *map, json_t *names, json_t *array, ako_error *err)
{
    if (!check_section(map, 0, MAX_SCALARS, "scalars", err))
        return false;
    for (int i = 0; map && i < map->count; i++)
        if (!names_claim(names, map->keys[i], "a scalar", err) ||
            !read_scalar(map->values[i], add_named(array, map->keys[i]->text), err))
            return false;
    return true;
}

bool read_interface(const struct node *root, json_t *names, json_t *interface, ako_error *err)
{
    json_t *axes = add_array(interface, "axes");
    if (!read_axes(root, names, axes, err))
        return false;
    json_auto_t *scope = scope_of_axes(axes);
    if (!read_tensors(root, names, scope, interface, err) ||
        !read_scalars(node_get(root, "scalars"), names, add_array(interface, "scalars"), err))
        return false;
    if (!read_expressions(node_get(root, "requires"), scope, MAX_REQUIRES, interface, "requires",
                          err))
        return false;
    require_whole_tiles(interface);
    return true;
}
