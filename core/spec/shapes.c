/* Shapes from a --shape flag or a shape set: cross products and ranges, multiplied out. */
#include "spec/reader.h"

enum {
    MAX_TRIALS = 100000, /* shapes tried for one flag or one spec */
    MAX_SHAPE_KEYS = MAX_AXES + MAX_TENSORS * (MAX_RANK + 2),
};

/* Sizes of an axis, both ends included. */
struct span {
    const char *axis;
    int64_t low, high;
};

struct expansion {
    const struct spec *spec;
    json_t *shapes, *seen; /* the result, and its shapes' texts as keys */
    int trials;            /* so far */
    double count;
    /* Of the combination in hand: its ranges, and the part of each in the bucket in hand. */
    json_t *shape;
    struct span ranges[MAX_AXES], spans[MAX_AXES];
    int range_count;
    ako_error refusal; /* why the last shape tried is not allowed */
};

char *spec_shape_text(const json_t *shape)
{
    GString *text = g_string_new(NULL);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)shape, key, value)
    {
        const char *comma = text->len ? "," : "";
        if (json_is_string(value))
            g_string_append_printf(text, "%s%s=%s", comma, key, json_string_value(value));
        else if (json_is_integer(value))
            g_string_append_printf(text, "%s%s=%lld", comma, key, json_integer_value(value));
    }
    return g_string_free(text, false);
}

/* Alignments and `requires` can depend on T, so one dtype that takes the shape is enough. */
static bool is_allowed(struct expansion *expansion)
{
    const struct spec *spec = expansion->spec;
    struct call call;
    for (int i = spec->dtype_count - 1; i >= 0; i--) {
        expansion->trials++;
        if (call_from_json(spec->signatures[spec->dtypes[i]], expansion->shape, &call,
                           &expansion->refusal))
            return true;
    }
    return false;
}

static void set_size(struct expansion *expansion, const struct span *span, int64_t size)
{
    json_object_set_new(expansion->shape, span->axis, json_integer(size));
}

/* Looks for allowed sizes in the spans from `first` on: the top few, then ever rounder ones, which
 * meet conditions on divisors, then the least, which meets upper bounds. */
static bool find_sizes(struct expansion *expansion, int first)
{
    if (first == expansion->range_count)
        return is_allowed(expansion);
    const struct span *span = &expansion->spans[first];
    int64_t top_few = expansion->range_count == 1 ? 1024 : 8;
    for (int64_t size = span->high; expansion->trials <= MAX_TRIALS;) {
        set_size(expansion, span, size);
        if (find_sizes(expansion, first + 1))
            return true;
        if (size == span->low)
            break;
        size = span->high - size < top_few ? size - 1 : MAX(size & (size - 1), span->low);
    }
    return false;
}

static void grow_size(struct expansion *expansion, const struct span *span)
{
    int64_t size = json_integer_value(json_object_get(expansion->shape, span->axis));
    for (int64_t step = call_bucket(span->high) / 2; step > 0; step /= 2) {
        if (step > span->high - size)
            continue;
        set_size(expansion, span, size + step);
        size += is_allowed(expansion) ? step : 0;
    }
    set_size(expansion, span, size);
}

static void add_new(json_t *shapes, json_t *seen, json_t *shape)
{
    g_autofree char *key = json_dumps(shape, JSON_SORT_KEYS | JSON_COMPACT);
    if (json_object_get(seen, key))
        return;
    json_object_set_new(seen, key, json_true());
    if (shapes)
        json_array_append_new(shapes, json_copy(shape));
}

/* Adds a shape for each combination of buckets, from the range `first` on, in which `requires`
 * allows any. Returns how many there were. */
static int add_buckets(struct expansion *expansion, int first)
{
    if (first == expansion->range_count) {
        if (!find_sizes(expansion, 0))
            return 0;
        for (int i = 0; i < expansion->range_count; i++)
            grow_size(expansion, &expansion->spans[i]);
        json_auto_t *shape = json_copy(expansion->shape);
        if (expansion->range_count > 0)
            json_object_set_new(shape, "whole", json_true());
        add_new(expansion->shapes, expansion->seen, shape);
        return 1;
    }
    const struct span *range = &expansion->ranges[first];
    int found = 0;
    for (int64_t low = range->low; low <= range->high; low = call_bucket(low) + 1) {
        expansion->spans[first] =
            (struct span){range->axis, low, MIN(range->high, call_bucket(low))};
        found += add_buckets(expansion, first + 1);
    }
    return found;
}

static bool add_combination(struct expansion *expansion, ako_error *err)
{
    int found = add_buckets(expansion, 0);
    if (expansion->trials > MAX_TRIALS)
        return fail(err, AKO_BAD_INPUT,
                    "tried the limit of %d sizes against 'requires'; narrow the ranges",
                    MAX_TRIALS);
    g_autofree char *text = found ? NULL : spec_shape_text(expansion->shape);
    return found || fail(err, AKO_BAD_INPUT, "at %s: %s", text, expansion->refusal.message);
}

static struct span span_of(const char *axis, const json_t *range)
{
    return (struct span){axis, json_integer_value(json_array_get(range, 0)),
                         json_integer_value(json_array_get(range, 1))};
}

/* Takes each value in turn for the key at `pair` and the keys after it. */
static bool expand(struct expansion *expansion, json_t *values, void *pair, ako_error *err)
{
    if (!pair)
        return add_combination(expansion, err);
    const char *key = json_object_iter_key(pair);
    int range_count = expansion->range_count;
    json_t *value;
    size_t i;
    json_array_foreach(json_object_iter_value(pair), i, value)
    {
        json_object_set(expansion->shape, key, value);
        if (json_is_array(value))
            expansion->ranges[expansion->range_count++] = span_of(key, value);
        if (!expand(expansion, values, json_object_iter_next(values, pair), err))
            return false;
        expansion->range_count = range_count;
    }
    return true;
}

/* A double, because a product can pass any integer. */
static double count_shapes(json_t *values)
{
    double product = 1;
    const char *key;
    json_t *list, *value;
    json_object_foreach(values, key, list)
    {
        size_t i, count = json_array_size(list);
        json_array_foreach(list, i, value)
        {
            struct span range = span_of(key, value);
            count += json_is_array(value) ? g_bit_nth_msf(call_bucket(range.high), -1) -
                                                g_bit_nth_msf(call_bucket(range.low), -1)
                                          : 0;
        }
        product *= (double)count;
    }
    return product;
}

/* `given` maps keys to their lists of values: integers, words and ranges as [low, high].
 * Axes come first, in the spec's order. */
static bool expand_product(struct expansion *expansion, json_t *given, ako_error *err)
{
    const struct signature *signature = spec_signature(expansion->spec);
    json_auto_t *values = json_object();
    json_auto_t *shape = json_object();
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        json_t *list = json_object_get(given, axis->name);
        if (!list && axis->kind != AXIS_OPTION)
            return fail(err, AKO_BAD_INPUT, "the axis '%s' has no size; give it one", axis->name);
        json_object_set(values, axis->name, list ? list : (json_t *)axis->choices);
    }
    json_object_update_missing(values, given);
    expansion->count += count_shapes(values);
    if (expansion->count > MAX_SHAPES)
        return fail(err, AKO_BAD_INPUT, "too many shapes; the limit is %d", MAX_SHAPES);
    expansion->shape = shape;
    bool ok = expand(expansion, values, json_object_iter(values), err);
    expansion->shape = NULL;
    return ok;
}

static bool is_key(const struct signature *signature, const char *key)
{
    return (strchr(key, '.') ? signature_slot : signature_axis)(signature, key) >= 0 ||
           call_is_length_key(signature, key);
}

static bool check_key(const struct signature *signature, const char *key, ako_error *err)
{
    if (is_key(signature, key))
        return true;
    json_auto_t *scope = scope_of_launch(signature);
    g_autofree const char **names = names_of(scope);
    const char **kept = names;
    for (const char **name = names; *name; name++)
        if (is_key(signature, *name))
            *kept++ = *name;
    *kept = NULL;
    return fail_unknown(err, strchr(key, '.') ? "layout key" : "axis", key, names);
}

static bool parse_size(const char *text, int64_t *size, ako_error *err)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    return text_integer(digits, size, err) &&
           ((*size >= 1 && *size <= INT64_C(1) << 62) ||
            fail(err, AKO_BAD_INPUT, "a size is from 1 to 2^62, not %.64s", digits));
}

static bool parse_range(const struct axis *axis, const char *text, json_t *list, ako_error *err)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    int64_t low, high;
    if (!axis || axis->kind != AXIS_DYNAMIC)
        return fail(err, AKO_BAD_INPUT, "only a dynamic axis takes a range; list the values");
    if (*ends[1] == '.')
        return fail(err, AKO_BAD_INPUT, "a range has two dots, as in 1..8192");
    if (!parse_size(ends[0], &low, err) || !parse_size(ends[1], &high, err))
        return false;
    json_array_append_new(list, json_pack("[II]", (json_int_t)low, (json_int_t)high));
    return low <= high || fail(err, AKO_BAD_INPUT, "a range is low..high; swap the ends");
}

static bool parse_word(const struct axis *axis, const char *text, json_t *list, ako_error *err)
{
    size_t count = json_array_size(axis->choices);
    g_autofree const char **words = g_new0(const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        words[i] = json_string_value(json_array_get(axis->choices, i));
    if (!g_strv_contains(words, text))
        return fail_unknown(err, axis->name, text, words);
    json_array_append_new(list, json_string(text));
    return true;
}

/* Appends a value of `key` to `list`. */
static bool parse_value(const struct signature *signature, const char *key, const char *text,
                        json_t *list, ako_error *err)
{
    int index = signature_axis(signature, key);
    const struct axis *axis = index < 0 ? NULL : &signature->axes[index];
    bool is_size = axis && axis->kind != AXIS_OPTION;
    if (strstr(text, ".."))
        return parse_range(axis, text, list, err);
    if (axis && json_is_string(json_array_get(axis->choices, 0)))
        return parse_word(axis, text, list, err);
    int64_t value = is_size ? -1 : text_truth(text);
    if (value < 0 && !(is_size ? parse_size : text_integer)(text, &value, err))
        return false;
    json_array_append_new(list, json_integer(value));
    return true;
}

static bool parse_pairs(const struct signature *signature, const char *text, json_t *given,
                        ako_error *err)
{
    if (!g_utf8_validate(text, -1, NULL))
        return fail(err, AKO_BAD_INPUT, "this is not UTF-8 text");
    g_auto(GStrv) pairs = g_strsplit(text, ",", MAX_SHAPE_KEYS + 1);
    for (char **pair = pairs; *pair; pair++) {
        if (!*g_strstrip(*pair))
            continue;
        char *equals = strchr(*pair, '=');
        if (!equals)
            return fail(err, AKO_BAD_INPUT,
                        "expected NAME=VALUE, not '%.64s'; repeat --shape for more sizes", *pair);
        *equals = '\0';
        const char *key = g_strchomp(*pair);
        if (json_object_get(given, key))
            return fail(err, AKO_BAD_INPUT, "'%s' is given twice; repeat --shape instead", key);
        if (!check_key(signature, key, err) ||
            !parse_value(signature, key, g_strchug(equals + 1), add_array(given, key), err))
            return false;
    }
    return true;
}

/* Appends those of `more` that `shapes` lacks. */
static void append_shapes(json_t *shapes, const json_t *more)
{
    json_auto_t *seen = json_object();
    json_t *shape;
    size_t i;
    json_array_foreach(shapes, i, shape) add_new(NULL, seen, shape);
    json_array_foreach(more, i, shape) add_new(shapes, seen, shape);
}

bool spec_parse_shape(const struct spec *spec, const char *text, json_t *shapes, ako_error *err)
{
    json_auto_t *given = json_object();
    json_auto_t *more = json_array();
    json_auto_t *seen = json_object();
    struct expansion expansion = {.spec = spec, .shapes = more, .seen = seen};
    if (!parse_pairs(spec_signature(spec), text, given, err) ||
        !expand_product(&expansion, given, err))
        return fail_within(err, "--shape %.200s: ", text);
    append_shapes(shapes, more);
    return true;
}

bool spec_shape_set(const struct spec *spec, const char *name, json_t *shapes, ako_error *err)
{
    const json_t *set = json_object_get(spec->shape_sets, name);
    if (set) {
        append_shapes(shapes, set);
        return true;
    }
    g_autofree const char **names = names_of(spec->shape_sets);
    if (!*names)
        return fail(err, AKO_BAD_INPUT,
                    "%s has no 'shapes'; add some, or pass --shape AXIS=SIZE,...", spec->path);
    return fail_unknown(err, "shape set", name, names) || fail_within(err, "%s: ", spec->path);
}

static bool read_product(struct expansion *expansion, const struct node *map, ako_error *err)
{
    const struct signature *signature = spec_signature(expansion->spec);
    json_auto_t *given = json_object();
    if (!node_check_map(map, NULL, err))
        return false;
    for (int i = 0; i < map->count; i++) {
        const char *key = map->keys[i]->text, *text;
        if (!check_key(signature, key, err))
            return fail_in(err, map->keys[i]);
        if (node_length(map->values[i]) == 0)
            return fail_at(err, map->values[i], "'%s' needs a value", key);
        json_t *list = add_array(given, key);
        for (int k = 0; k < node_length(map->values[i]); k++) {
            const struct node *item = node_item(map->values[i], k);
            if (!node_text(item, &text, err))
                return false;
            if (!parse_value(signature, key, text, list, err))
                return fail_in(err, item);
        }
    }
    return expand_product(expansion, given, err) || fail_in(err, map);
}

bool read_shape_sets(struct spec *spec, const struct node *node, ako_error *err)
{
    struct expansion expansion = {.spec = spec};
    if (node && !node_check_map(node, NULL, err))
        return false;
    for (int i = 0; node && i < node->count; i++) {
        const struct node *set = node->values[i];
        json_auto_t *seen = json_object();
        if (node_length(set) == 0 || node_item(set, 0)->kind != NODE_MAP)
            return fail_at(err, set, "'shapes' holds named sets, as in 'default: {rows: [1, 16]}'");
        expansion.shapes = add_array(spec->shape_sets, node->keys[i]->text);
        expansion.seen = seen;
        for (int k = 0; k < node_length(set); k++)
            if (!read_product(&expansion, node_item(set, k), err))
                return false;
    }
    return true;
}
