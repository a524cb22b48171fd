/* A weight's `packing`: each dimension is split into named digits, which are stored in a new order. */
#include "spec/reader.h"

enum { MAX_TILE_EXTENT = 1 << 20, FINGERPRINT_LENGTH = 8 };

/* Enters one dimension's digits in `digits`, each as [dimension, step, size]. */
static bool read_split(const struct node *map, int dimension, json_t *digits, ako_error *err)
{
    if (!node_check_map(map, NULL, err))
        return false;
    if (map->count == 0 || g_strcmp0(map->values[0]->text, "rest") != 0)
        return fail_at(err, map, "a split starts with its outermost digit: {tile: rest, row: 16}");
    int64_t step = 1;
    for (int i = map->count - 1; i >= 0; i--) {
        int64_t size = 0;
        if (i > 0 && !node_integer(map->values[i], &size, err))
            return false;
        if (i > 0 && (size < 2 || size > MAX_TILE_EXTENT / step))
            return fail_at(err, map->values[i],
                           "a digit's size is 2 or more, and a dimension's multiply to at most %d",
                           MAX_TILE_EXTENT);
        if (json_object_get(digits, map->keys[i]->text))
            return fail_at(err, map->keys[i], "'%.64s' names two digits; rename one of them",
                           map->keys[i]->text);
        json_object_set_new(digits, map->keys[i]->text,
                            json_pack("[iII]", dimension, (json_int_t)step, (json_int_t)size));
        step *= size;
    }
    return json_object_size(digits) <= MAX_DIGITS ||
           fail_at(err, map, "too many digits; the limit is %d", MAX_DIGITS);
}

/* Moves the digits to `ordered`. */
static bool read_order(const struct node *list, json_t *digits, json_t *ordered, ako_error *err)
{
    for (int i = 0; i < node_length(list); i++) {
        const char *name;
        if (!node_text(node_item(list, i), &name, err))
            return false;
        if (!json_object_get(digits, name))
            return fail_at(err, node_item(list, i),
                           "'%.64s' is not a digit of 'split', or is listed twice", name);
        json_array_append(ordered, json_object_get(digits, name));
        json_object_del(digits, name);
    }
    return json_object_size(digits) == 0 ||
           fail_at(err, list, "'order' must list every digit; add '%.64s'",
                   json_object_iter_key(json_object_iter(digits)));
}

/* The fingerprint tells a layout from an earlier one of the same name. */
static bool read_name(const struct node *node, json_t *tensor, ako_error *err)
{
    const char *name;
    if (!node_text(node, &name, err))
        return false;
    if (!names_check(NULL, name, err))
        return fail_in(err, node);
    g_autofree char *layout = json_dumps(json_object_get(tensor, "digits"), JSON_COMPACT);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, layout, -1);
    json_object_set_new(tensor, "packing", json_sprintf("%s-%.*s", name, FINGERPRINT_LENGTH, hash));
    return true;
}

bool read_packing(const struct node *node, json_t *tensor, ako_error *err)
{
    const struct node *name, *split, *order;
    if (!node_check_map(node, WORDS("name", "split", "order"), err) ||
        !node_need(node, "name", "tiles", &name, err) ||
        !node_need(node, "split", "[{tile: rest, row: 16}, {column: rest}]", &split, err) ||
        !node_need(node, "order", "[tile, column, row]", &order, err))
        return false;
    if (!json_object_get(tensor, "constant") || json_object_get(tensor, "strided"))
        return fail_at(err, node, "a packed input is 'constant: true' and not 'strided'");
    int rank = (int)json_array_size(json_object_get(tensor, "shape"));
    if (node_length(split) != rank)
        return fail_at(err, split, "'split' needs a mapping for each of the %d dimensions", rank);
    json_auto_t *digits = json_object();
    for (int dimension = 0; dimension < rank; dimension++)
        if (!read_split(node_item(split, dimension), dimension, digits, err))
            return false;
    return read_order(order, digits, add_array(tensor, "digits"), err) &&
           read_name(name, tensor, err);
}

void require_whole_tiles(json_t *interface)
{
    const json_t *tensors = json_object_get(interface, "tensors");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const json_t *digits = json_object_get(tensor, "digits");
        for (size_t d = 0; d < json_array_size(digits); d++) {
            int dimension = 0, step = 0, size = 0;
            json_unpack(json_array_get(digits, d), "[iii]", &dimension, &step, &size);
            const char *extent =
                json_string_value(json_array_get(json_object_get(tensor, "shape"), dimension));
            if (size == 0 && step > 1)
                json_array_append_new(
                    json_object_get(interface, "requires"),
                    json_sprintf(text_is_identifier(extent) ? "%s %% %d == 0" : "(%s) %% %d == 0",
                                 extent, step));
        }
    }
}
