/* A spec's `real_inputs`, as written. */
#include "spec/reader.h"
#include "spec/real_inputs.h"

static json_t *path_json(const char *path)
{
    g_autofree char *text = g_utf8_make_valid(path, -1);
    return json_string(text);
}

void real_inputs_add_file(struct spec *spec, const char *path)
{
    g_autofree char *absolute = text_absolute_path(path), *name = g_path_get_basename(path);
    json_array_append_new(spec->real_inputs, json_pack("{so so}", "name", path_json(name), "file",
                                                       path_json(absolute)));
}

static bool read_file(const struct node *node, json_t *object, ako_error *err)
{
    g_autofree char *path = NULL;
    return node_path(node, &path, err) && json_object_set_new(object, "file", path_json(path)) == 0;
}

/* KEY in the entry's file, or {file: PATH, key: KEY}. */
static bool read_tensor(const struct node *entry, const char *input, const struct node *node,
                        json_t *tensors, ako_error *err)
{
    bool is_map = node->kind == NODE_MAP;
    const struct node *key = is_map ? node_get(node, "key") : node, *file = node_get(node, "file");
    const char *name = input;
    if ((is_map && !node_check_map(node, WORDS("file", "key"), err)) ||
        (key && !node_text(key, &name, err)) ||
        (!file && !node_need(entry, "file", "inputs.safetensors", &file, err)))
        return false;
    json_object_set_new(tensors, input, json_pack("{ss}", "key", name));
    return read_file(file, json_object_get(tensors, input), err);
}

static bool read_tensor_names(const struct signature *signature, const struct node *node,
                              json_t *entry, ako_error *err)
{
    const struct node *map = node_get(node, "tensors");
    const char *inputs[MAX_TENSORS + 1] = {0};
    if (!map)
        return !node_get(node, "file") || read_file(node_get(node, "file"), entry, err);
    for (int i = 0; !signature->tensors[i].is_output; i++)
        inputs[i] = signature->tensors[i].name;
    bool ok = node_check_map(map, inputs, err);
    for (int i = 0; ok && i < map->count; i++)
        ok = read_tensor(node, map->keys[i]->text, map->values[i],
                         json_object_get(entry, "tensors"), err);
    return ok;
}

static bool read_scalar_values(const struct signature *signature, const struct node *map,
                               json_t *scalars, ako_error *err)
{
    const char *names[MAX_SCALARS + 1] = {0};
    for (int i = 0; i < signature->scalar_count; i++)
        names[i] = signature->scalars[i].name;
    bool ok = !map || node_check_map(map, names, err);
    for (int i = 0; ok && map && i < map->count; i++) {
        double value = 0;
        ok = node_real(map->values[i], &value, err);
        json_object_set_new(scalars, map->keys[i]->text, json_real(value));
    }
    return ok;
}

static bool read_sizes(const struct signature *signature, const struct node *map, json_t *shape,
                       ako_error *err)
{
    const char *names[MAX_AXES + 1] = {0}, *text;
    for (int i = 0; i < signature->axis_count; i++)
        names[i] = signature->axes[i].name;
    if (map && !node_check_map(map, names, err))
        return false;
    for (int i = 0; map && i < map->count; i++) {
        const struct axis *axis = &signature->axes[signature_axis(signature, map->keys[i]->text)];
        bool is_word = json_is_string(json_array_get(axis->choices, 0));
        if (!node_text(map->values[i], &text, err))
            return false;
        int64_t size = text_truth(text);
        if (!is_word && size < 0 && !node_integer(map->values[i], &size, err))
            return false;
        json_object_set_new(shape, axis->name, is_word ? json_string(text) : json_integer(size));
    }
    return true;
}

static bool read_entry(struct spec *spec, const struct node *node, ako_error *err)
{
    const struct signature *signature = spec_signature(spec);
    const struct node *named = node_get(node, "name");
    g_autofree char *numbered =
        g_strdup_printf("entry %zu", json_array_size(spec->real_inputs) + 1);
    const char *name = numbered;
    if (!node_check_map(node, WORDS("name", "file", "tensors", "shape", "scalars"), err) ||
        (named && !node_text(named, &name, err)))
        return false;
    json_t *entry = json_pack("{ss s{} s{} s{}}", "name", name, "shape", "tensors", "scalars");
    json_array_append_new(spec->real_inputs, entry);
    return read_tensor_names(signature, node, entry, err) &&
           read_sizes(signature, node_get(node, "shape"), json_object_get(entry, "shape"), err) &&
           read_scalar_values(signature, node_get(node, "scalars"),
                              json_object_get(entry, "scalars"), err);
}

bool read_real_inputs(struct spec *spec, const struct node *list, ako_error *err)
{
    for (int i = 0; i < node_length(list); i++) {
        const struct node *node = node_item(list, i);
        g_autofree char *path = NULL;
        if (!(node->kind == NODE_MAP ? read_entry(spec, node, err) : node_path(node, &path, err)))
            return false;
        if (path)
            real_inputs_add_file(spec, path);
    }
    return true;
}
