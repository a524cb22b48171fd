/* A reference that is a PyTorch function. */
#include "spec/reader.h"

static bool read_source(const struct node *node, json_t *function, ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return false;
    bool is_inline = node->style == STYLE_LITERAL || strchr(text, '\n');
    g_autofree char *path = is_inline ? g_strdup(node->path) : NULL;
    if (!is_inline && !node_path(node, &path, err))
        return false;
    g_autofree char *source = is_inline ? g_strdup(text) : text_read(path, MAX_DOCUMENT_MIB, err);
    if (!source)
        return fail_within(err, "'python' is a file, or source in a '|' block: ") ||
               fail_in(err, node);
    g_autofree char *shown = g_utf8_make_valid(path, -1);
    json_object_update_new(
        function, json_pack("{ss ss si}", "source", g_strchomp(source), "path", shown, "line",
                            is_inline ? node->line + (node->style == STYLE_LITERAL) : 1));
    return true;
}

static bool read_args(const struct signature *signature, const struct node *list, json_t *args,
                      ako_error *err)
{
    const char *names[MAX_TENSORS + MAX_SCALARS + MAX_AXES + 1] = {0}, *name;
    int count = 0;
    for (int i = 0; !signature->tensors[i].is_output; i++)
        names[count++] = signature->tensors[i].name;
    for (int i = 0; i < signature->scalar_count; i++)
        names[count++] = signature->scalars[i].name;
    for (int i = 0; !list && i < count; i++)
        json_array_append_new(args, json_string(names[i]));
    for (int i = 0; i < signature->axis_count; i++)
        names[count++] = signature->axes[i].name;
    for (int i = 0; i < node_length(list); i++) {
        if (!node_text(node_item(list, i), &name, err))
            return false;
        if (!g_strv_contains(names, name))
            return fail_unknown(err, "argument", name, names) || fail_in(err, node_item(list, i));
        json_array_append_new(args, json_string(name));
    }
    return true;
}

static bool check_tensors(const struct signature *signature, const struct node *map, ako_error *err)
{
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (tensor->partly_used)
            return fail_at(err, map,
                           "ako cannot see which rows a PyTorch function uses; take 'partly_used' "
                           "off '%s', or write the reference as statements",
                           tensor->name);
        if (tensor->is_output && tensor->dtype == DTYPE_INT4)
            return fail_at(err, map, "the output '%s' cannot be int4; use int8", tensor->name);
    }
    return true;
}

bool read_function(struct spec *spec, const struct node *map, ako_error *err)
{
    const struct node *python, *named = node_get(map, "function");
    const char *name = "run";
    if (!node_check_map(map, WORDS("python", "function", "args"), err) ||
        !node_need(map, "python", "reference.py", &python, err) ||
        (named && !node_text(named, &name, err)))
        return false;
    spec->function = json_pack("{ss}", "function", name);
    return read_source(python, spec->function, err) &&
           read_args(spec_signature(spec), node_get(map, "args"), add_array(spec->function, "args"),
                     err) &&
           check_tensors(spec_signature(spec), map, err);
}
