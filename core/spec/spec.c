/* Finding a spec, its top-level keys, and its variants. */
#include "base/paths.h"
#include "spec/reader.h"
#include <stdlib.h>

enum { MAX_VARIANTS = 1000 };

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (spec->signatures[i])
            signature_free(spec->signatures[i]);
    g_free(spec->path);
    g_free(spec->op);
    g_free(spec->summary);
    g_ptr_array_unref(spec->statements);
    g_ptr_array_unref(spec->variants);
    json_decref(spec->shape_sets);
    json_decref(spec->names);
    json_decref(spec->function);
    json_decref(spec->real_inputs);
    g_free(spec);
}

const struct signature *spec_signature(const struct spec *spec)
{
    return spec->signatures[spec->dtypes[0]];
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The names, sorted and without `suffix`, of a folder's files that have it and are not hidden. */
static GPtrArray *list_folder(const char *folder, const char *suffix, GError **error)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (*name != '.' && g_str_has_suffix(name, suffix))
            g_ptr_array_add(names, g_strndup(name, strlen(name) - strlen(suffix)));
    g_ptr_array_sort(names, compare_texts);
    return names;
}

GPtrArray *spec_list_shipped(void)
{
    g_autofree char *folder = paths_shipped("specs");
    return list_folder(folder, ".yaml", NULL);
}

static char *shipped_path(const char *op)
{
    g_autofree char *name = g_strconcat("specs/", op, ".yaml", NULL);
    return paths_shipped(name);
}

static bool is_same_file(const char *a, const char *b)
{
    g_autofree char *real_a = realpath(a, NULL);
    g_autofree char *real_b = realpath(b, NULL);
    return real_a && g_strcmp0(real_a, real_b) == 0;
}

static char *find_spec(const char *op, ako_error *err)
{
    if (strpbrk(op, "/."))
        return g_strdup(op);
    g_autoptr(GPtrArray) shipped = spec_list_shipped();
    g_autofree char *file = g_strconcat(op, ".yaml", NULL);
    if (g_ptr_array_find_with_equal_func(shipped, op, g_str_equal, NULL))
        return shipped_path(op);
    if (g_file_test(op, G_FILE_TEST_IS_REGULAR))
        return g_strdup(op);
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        error_set(err, AKO_BAD_INPUT, "no shipped op is named '%s'; did you mean '%s'?", op, file);
    else
        (void)fail_unknown(err, "op", op, (const char *const *)shipped->pdata);
    return NULL;
}

static bool read_title(struct spec *spec, const struct node *root, ako_error *err)
{
    const struct node *op, *summary = node_get(root, "summary");
    const char *name, *text = "";
    if (!node_need(root, "op", "my_op", &op, err) || !node_text(op, &name, err) ||
        (summary && !node_text(summary, &text, err)))
        return false;
    if (!text_is_identifier(name) || strlen(name) > MAX_NAME_LENGTH)
        return names_check(NULL, name, err) || fail_in(err, op);
    spec->op = g_strdup(name);
    spec->summary = g_strstrip(g_strdelimit(g_strdup(text), "\n", ' '));
    g_autofree char *shipped = shipped_path(name);
    spec->is_shipped = is_same_file(spec->path, shipped);
    return true;
}

static struct signature *signature_at(const char *op, enum dtype dtype, const json_t *interface,
                                      ako_error *err)
{
    json_auto_t *json = json_pack("{ssss}", "op", op, "dtype", dtype_info(dtype)->name);
    json_t *tensor;
    size_t i;
    json_object_update_new(json, json_deep_copy(interface));
    json_array_foreach(json_object_get(json, "tensors"), i,
                       tensor) if (!json_object_get(tensor, "dtype"))
        json_object_set(tensor, "dtype", json_object_get(json, "dtype"));
    return signature_parse(json, err);
}

static bool read_signatures(struct spec *spec, const struct node *root, const json_t *interface,
                            ako_error *err)
{
    const struct node *list;
    if (!node_need(root, "dtypes", "[bf16, fp16, fp32]", &list, err))
        return false;
    for (int i = 0; i < node_length(list); i++) {
        const struct node *item = node_item(list, i);
        enum dtype dtype;
        if (!read_dtype(item, &dtype, err))
            return false;
        if (dtype != DTYPE_BF16 && dtype != DTYPE_FP16 && dtype != DTYPE_FP32)
            return fail_at(err, item, "T is bf16, fp16 or fp32; give a tensor 'dtype: %s' instead",
                           dtype_info(dtype)->name);
        if (spec->signatures[dtype])
            return fail_at(err, item, "%s is listed twice; keep one", dtype_info(dtype)->name);
        spec->dtypes[spec->dtype_count++] = dtype;
        spec->signatures[dtype] = signature_at(spec->op, dtype, interface, err);
        if (!spec->signatures[dtype])
            return fail_in(err, root);
    }
    return spec->dtype_count > 0 || fail_at(err, list, "list a dtype: bf16, fp16 or fp32");
}

static bool leads_outputs(const struct signature *signature, const char *axis)
{
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (tensor->is_output && !g_str_equal(expr_text(tensor->shape[0]), axis))
            return false;
    }
    return true;
}

/* Of the axes listed, the one that leads the outputs is the one that is sliced. */
static bool read_independent(struct spec *spec, const struct node *node, ako_error *err)
{
    const struct signature *signature = spec_signature(spec);
    const char *axes[MAX_AXES + 1] = {0}, *name;
    for (int i = 0; i < signature->axis_count && signature->axes[i].kind != AXIS_OPTION; i++)
        axes[i] = signature->axes[i].name;
    for (int i = 0; i < node_length(node); i++) {
        if (!node_text(node_item(node, i), &name, err))
            return false;
        if (!g_strv_contains(axes, name))
            return fail_unknown(err, "axis", name, axes) || fail_in(err, node_item(node, i));
        if (leads_outputs(signature, name))
            spec->independent = signature_axis(signature, name);
    }
    return node_length(node) == 0 || spec->independent >= 0 ||
           fail_at(err, node, "an independent axis must come first in each output's shape");
}

/* Takes the variant, which may be NULL with err set. A file that is named twice counts once. */
static bool add_variant(struct spec *spec, struct variant *taken, ako_error *err)
{
    g_autoptr(variant_t) variant = taken;
    if (!variant)
        return false;
    guint place = 0;
    for (; place < spec->variants->len; place++) {
        const struct variant *other = spec->variants->pdata[place];
        int order = strcmp(variant->name, other->name);
        if (order < 0)
            break;
        if (order == 0)
            return (is_same_file(variant->path, other->path) &&
                    g_str_equal(variant->hash, other->hash)) ||
                   fail(err, AKO_BAD_INPUT, "two variants are named '%s' (%s and %s); rename one",
                        variant->name, other->path, variant->path);
    }
    if (spec->variants->len == MAX_VARIANTS)
        return fail(err, AKO_BAD_INPUT, "too many variants; the limit is %d", MAX_VARIANTS);
    g_ptr_array_insert(spec->variants, (int)place, g_steal_pointer(&variant));
    return true;
}

/* A file, or each .cu file of a folder. */
static bool add_path(struct spec *spec, const char *path, ako_error *err)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return add_variant(spec, variant_load(spec, path, err), err);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = list_folder(path, ".cu", &error);
    if (error)
        return fail(err, AKO_BAD_INPUT, "%s", error->message);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = g_strconcat(names->pdata[i], ".cu", NULL);
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (!add_variant(spec, variant_load(spec, file, err), err))
            return false;
    }
    return true;
}

static bool add_entry(struct spec *spec, const struct node *entry, ako_error *err)
{
    if (entry->kind == NODE_MAP) {
        struct variant *variant = variant_load_inline(spec, entry, err);
        return variant && (add_variant(spec, variant, err) || fail_in(err, entry));
    }
    g_autofree char *path = NULL;
    if (!node_path(entry, &path, err))
        return false;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_at(err, entry, "%s does not exist; paths start from the spec's folder", path);
    return add_path(spec, path, err);
}

static bool read_variants(struct spec *spec, const struct node *list, const char *const *paths,
                          ako_error *err)
{
    if (paths && *paths) {
        for (; *paths; paths++)
            if (!add_path(spec, *paths, err))
                return false;
        return spec->variants->len > 0 ||
               fail(err, AKO_BAD_INPUT, "%s holds no .cu file", paths[-1]);
    }
    if (!list && spec->is_shipped) {
        g_autofree char *name = g_build_filename("variants", spec->op, NULL);
        g_autofree char *folder = paths_shipped(name);
        return !g_file_test(folder, G_FILE_TEST_IS_DIR) || add_path(spec, folder, err);
    }
    if (list && list->count > MAX_VARIANTS)
        return fail_at(err, list, "too many variants; the limit is %d", MAX_VARIANTS);
    for (int i = 0; i < node_length(list); i++)
        if (!add_entry(spec, node_item(list, i), err))
            return false;
    return true;
}

static bool read_spec(struct spec *spec, const struct node *root, ako_error *err)
{
    const struct node *reference;
    json_auto_t *interface = json_object();
    if (!node_check_map(root,
                        WORDS("op", "summary", "dtypes", "axes", "options", "requires", "inputs",
                              "scalars", "outputs", "reference", "independent", "shapes",
                              "variants", "real_inputs"),
                        err) ||
        !read_title(spec, root, err) || !read_interface(root, spec->names, interface, err) ||
        !read_signatures(spec, root, interface, err) ||
        !node_need(root, "reference", "y(i) = 2 * x(i);", &reference, err) ||
        !(reference->kind == NODE_MAP ? read_function : read_statements)(spec, reference, err))
        return false;
    spec_hash(spec, interface);
    return read_independent(spec, node_get(root, "independent"), err) &&
           read_real_inputs(spec, node_get(root, "real_inputs"), err) &&
           read_shape_sets(spec, node_get(root, "shapes"), err);
}

struct spec *spec_load(const char *op, const char *const *variant_paths, ako_error *err)
{
    if (g_str_has_suffix(op, ".cu")) {
        error_set(err, AKO_BAD_INPUT,
                  "%s is a variant; name its op or spec first, and pass it with --variant", op);
        return NULL;
    }
    g_autofree char *path = find_spec(op, err);
    g_autoptr(document_t) document = path ? document_load(path, err) : NULL;
    if (!document)
        return NULL;
    g_autoptr(spec_t) spec = g_new0(struct spec, 1);
    spec->path = text_absolute_path(path);
    spec->independent = -1;
    spec->statements = g_ptr_array_new_with_free_func(statement_free);
    spec->variants = g_ptr_array_new_with_free_func((GDestroyNotify)variant_free);
    spec->shape_sets = json_object();
    spec->names = json_object();
    spec->real_inputs = json_array();
    if (read_spec(spec, document->root, err) &&
        read_variants(spec, node_get(document->root, "variants"), variant_paths, err))
        return g_steal_pointer(&spec);
    /* The message would quote text that looks right. */
    if (err && strstr(err->message, "\u00a0"))
        error_set(err, err->status, "%s (that text has no-break spaces; use plain ones)",
                  err->message);
    return NULL;
}
