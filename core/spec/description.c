/* What a variant says of itself, in its header or in an inline entry. */
#include "plan/plan.h"
#include "spec/reader.h"

#define STEP_KEYS "kernel", "library", "grid", "block", "cluster", "shared", "chains", "args"
#define HEADER_KEYS                                                                                \
    "params", "where", STEP_KEYS, "scratch", "tensor_maps", "launches", "include", "flags"

enum { MAX_PARAM_VALUES = 10000, MAX_CONDITIONS = 32, MAX_FOLDERS = 32 };

struct description {
    const struct signature *signature;
    struct variant *variant;
    json_t *names;      /* all that are taken */
    json_t *scope;      /* of expressions; also holds the names that only `args` takes */
    json_t *whole_args; /* tensors, scalars and scratch buffers */
};

static bool read_params(const struct description *description, const struct node *map,
                        ako_error *err)
{
    int64_t candidates = 1;
    if (!check_section(map, 0, MAX_PARAMS, "params", err))
        return false;
    for (int i = 0; map && i < map->count; i++) {
        const char *name = map->keys[i]->text;
        json_t *values = add_array(description->variant->params, name), *value;
        if (!names_claim(description->names, map->keys[i], "a param", err) ||
            !read_choices(map->values[i], MAX_PARAM_VALUES, values, err))
            return false;
        candidates *= (int64_t)json_array_size(values);
        if (candidates > MAX_CANDIDATES)
            return fail_at(err, map->keys[i],
                           "the params give more than the limit of 10^12 candidates; list fewer");
        size_t k;
        json_object_set_new(description->scope, name, json_true());
        json_array_foreach(values, k, value) if (json_is_string(value))
            json_object_set_new(description->scope, name, json_string("a param with words"));
    }
    return true;
}

static bool read_where(const struct description *description, const struct node *node,
                       ako_error *err)
{
    json_auto_t *holder = json_object();
    if (!read_expressions(node, description->scope, MAX_CONDITIONS, holder, "where", err))
        return false;
    json_t *conditions = json_object_get(holder, "where"), *condition;
    g_autoptr(GString) text = g_string_new(NULL);
    size_t i;
    json_array_foreach(conditions, i, condition)
        g_string_append_printf(text, json_array_size(conditions) > 1 ? "%s(%s)" : "%s%s",
                               i ? " && " : "", json_string_value(condition));
    if (text->len == 0)
        return true;
    json_object_set_new(description->variant->launch, "where", json_string(text->str));
    return scope_check(description->scope, text->str, err) || fail_in(err, node);
}

static void add_whole_arg(const struct description *description, const char *name, const char *what)
{
    json_object_set_new(description->whole_args, name, json_true());
    json_object_set_new(description->scope, name, json_string(what));
}

static bool read_buffer(const struct description *description, const struct node *key,
                        const struct node *node, json_t *buffers, ako_error *err)
{
    const struct node *bytes = node;
    if (!names_claim(description->names, key, "a scratch buffer", err))
        return false;
    json_t *buffer = add_named(buffers, key->text);
    add_whole_arg(description, key->text, "a scratch buffer");
    if (node->kind == NODE_MAP && (!node_check_map(node, WORDS("bytes", "zeroed"), err) ||
                                   !node_need(node, "bytes", "4 * rows", &bytes, err)))
        return false;
    return read_expression(bytes, description->scope, buffer, "bytes", err) &&
           read_flag(node, "zeroed", buffer, err);
}

static bool read_scratch(const struct description *description, const struct node *node,
                         ako_error *err)
{
    if (!node)
        return true;
    json_t *buffers = add_array(description->variant->launch, "scratch");
    if (node->kind != NODE_MAP || node_get(node, "bytes") || node_get(node, "zeroed")) {
        const struct node key = {.path = node->path, .line = node->line, .text = "scratch"};
        return read_buffer(description, &key, node, buffers, err);
    }
    if (!check_section(node, 0, MAX_SCRATCH, "scratch buffers", err))
        return false;
    for (int i = 0; i < node->count; i++)
        if (!read_buffer(description, node->keys[i], node->values[i], buffers, err))
            return false;
    return true;
}

/* Without `sizes`, a map has its tensor's own sizes and strides. */
static bool read_view(const struct description *description, const struct node *node,
                      const struct tensor *tensor, json_t *map, ako_error *err)
{
    const struct node *sizes = node_get(node, "sizes"), *strides = node_get(node, "strides");
    if (sizes || strides)
        return read_expressions(sizes, description->scope, MAX_MAP_RANK, map, "sizes", err) &&
               read_expressions(strides, description->scope, MAX_MAP_RANK, map, "strides", err);
    if (!tensor || tensor->dtype == DTYPE_INT4)
        return fail_at(err, node,
                       "a map of scratch, or of int4 as bytes, needs 'sizes' and 'strides'");
    json_t *own_sizes = add_array(map, "sizes"), *own_strides = add_array(map, "strides");
    for (int i = 0; i < tensor->rank; i++) {
        json_array_append_new(own_sizes, json_string(expr_text(tensor->shape[i])));
        if (i < tensor->rank - 1)
            json_array_append_new(own_strides, json_sprintf("%s.stride%d", tensor->name, i));
    }
    return true;
}

static bool read_map(const struct description *description, const struct node *node, json_t *map,
                     ako_error *err)
{
    const struct node *of, *box, *swizzle = node_get(node, "swizzle");
    const char *name;
    if (!node_check_map(node, WORDS("of", "sizes", "strides", "box", "swizzle"), err) ||
        !node_need(node, "of", "x", &of, err) || !node_need(node, "box", "[128, 64]", &box, err) ||
        !node_text(of, &name, err))
        return false;
    int tensor = signature_tensor(description->signature, name);
    if (tensor < 0 && g_strcmp0(json_string_value(json_object_get(description->scope, name)),
                                "a scratch buffer") != 0)
        return fail_at(err, of, "'%.64s' is neither a tensor nor a scratch buffer", name);
    json_object_update_new(map, json_pack("{ss s[s]}", "of", name, "swizzle", "0"));
    if (!read_view(description, node, tensor < 0 ? NULL : &description->signature->tensors[tensor],
                   map, err) ||
        !read_expressions(box, description->scope, MAX_MAP_RANK, map, "box", err) ||
        (swizzle && !read_expressions(swizzle, description->scope, 1, map, "swizzle", err)))
        return false;
    size_t rank = json_array_size(json_object_get(map, "sizes"));
    return ((size_t)node_length(box) == rank &&
            json_array_size(json_object_get(map, "strides")) + 1 == rank) ||
           fail_at(err, node,
                   "a map has 1 to %d sizes, as many sides in 'box', and one stride fewer",
                   MAX_MAP_RANK);
}

static bool read_maps(const struct description *description, const struct node *node,
                      ako_error *err)
{
    if (!node || !check_section(node, 0, MAX_MAPS, "tensor maps", err))
        return !node;
    json_t *maps = add_array(description->variant->launch, "maps");
    for (int i = 0; i < node->count; i++) {
        if (!names_claim(description->names, node->keys[i], "a tensor map", err) ||
            !read_map(description, node->values[i], add_named(maps, node->keys[i]->text), err))
            return false;
        add_whole_arg(description, node->keys[i]->text, "a tensor map");
    }
    return true;
}

static bool read_args(const struct description *description, const struct node *node, json_t *step,
                      ako_error *err)
{
    json_t *args = add_array(step, "args");
    json_auto_t *holder = json_object();
    if (node_length(node) > MAX_ARGS)
        return fail_at(err, node, "too many args; the limit is %d", MAX_ARGS);
    for (int i = 0; i < node_length(node); i++) {
        const struct node *arg = node_item(node, i);
        if (arg->kind == NODE_TEXT && json_object_get(description->whole_args, arg->text))
            json_array_append_new(args, json_string(arg->text));
        else if (read_expression(arg, description->scope, holder, "arg", err))
            json_array_append(args, json_object_get(holder, "arg"));
        else
            return false;
    }
    return true;
}

static bool read_kernel(const struct node *node, json_t *step, ako_error *err)
{
    const char *text;
    if (!node_text(node, &text, err))
        return false;
    g_autofree char *name = g_strstrip(g_strdelimit(g_strdup(text), "\n", ' '));
    json_object_set_new(step, "kernel", json_string(name));
    return g_regex_match_simple("^[\\w:]+ *(<[^;{}#\"\\\\]*>)?$", name, G_REGEX_RAW, 0) ||
           fail_at(err, node, "'kernel' is a name or a template-id, such as norm<T, THREADS>");
}

/* True or false, or an expression that the plan works out from the params. */
static bool read_chains(const struct description *description, const struct node *map, json_t *step,
                        ako_error *err)
{
    return read_flag(map, "chains", step, NULL) ||
           read_expression(node_get(map, "chains"), description->scope, step, "chains", err);
}

static bool read_library(const struct node *node, json_t *step, ako_error *err)
{
    const char *name;
    enum routine routine;
    if (!node_text(node, &name, err))
        return false;
    json_object_set_new(step, "library", json_string(name));
    return plan_routine(name, &routine, err) || fail_in(err, node);
}

/* Sets in `step` the keys that `map` gives. */
static bool read_step(const struct description *description, const struct node *map, json_t *step,
                      ako_error *err)
{
    static const char *const geometry[] = {"grid", "block", "cluster", NULL};
    const struct node *kernel = node_get(map, "kernel"), *shared = node_get(map, "shared");
    const struct node *args = node_get(map, "args"), *library = node_get(map, "library");
    for (int i = 0; geometry[i]; i++) {
        const struct node *node = node_get(map, geometry[i]);
        if (node && node_length(node) == 0)
            return fail_at(err, node, "'%s' needs one to three sizes", geometry[i]);
        if (node && !read_expressions(node, description->scope, 3, step, geometry[i], err))
            return false;
    }
    return (!kernel || read_kernel(kernel, step, err)) &&
           (!library || read_library(library, step, err)) &&
           (!shared || read_expression(shared, description->scope, step, "shared", err)) &&
           (!args || read_args(description, args, step, err)) &&
           read_chains(description, map, step, err);
}

static bool check_step(const struct node *map, const json_t *step, ako_error *err)
{
    static const char *const needed[][2] = {{"grid", "rows"}, {"block", "256"}, {"args", "[x, y]"}};
    const struct node *unused;
    if (json_object_get(step, "library"))
        return json_object_get(step, "args") || node_need(map, "args", "[a, b]", &unused, err);
    for (size_t i = 0; i < G_N_ELEMENTS(needed); i++)
        if (!json_object_get(step, needed[i][0]))
            return node_need(map, needed[i][0], needed[i][1], &unused, err);
    return true;
}

static bool read_steps(const struct description *description, const struct node *map,
                       ako_error *err)
{
    const struct node *launches = node_get(map, "launches");
    json_t *steps = add_array(description->variant->launch, "steps");
    json_auto_t *defaults = json_pack("{ss}", "kernel", "kernel");
    if (!read_step(description, map, defaults, err))
        return false;
    if (!launches) {
        json_array_append(steps, defaults);
        return check_step(map, defaults, err);
    }
    if (node_length(launches) < 1 || node_length(launches) > MAX_STEPS)
        return fail_at(err, launches, "list from 1 to %d launches", MAX_STEPS);
    for (int i = 0; i < node_length(launches); i++) {
        const struct node *launch = node_item(launches, i);
        json_t *step = json_deep_copy(defaults);
        json_array_append_new(steps, step);
        if (!node_check_map(launch, WORDS(STEP_KEYS), err) ||
            !read_step(description, launch, step, err) || !check_step(launch, step, err))
            return false;
    }
    return true;
}

static bool read_folders(const struct node *node, GPtrArray *folders, ako_error *err)
{
    if (node_length(node) > MAX_FOLDERS)
        return fail_at(err, node, "too many folders; the limit is %d", MAX_FOLDERS);
    for (int i = 0; i < node_length(node); i++) {
        char *folder;
        if (!node_path(node_item(node, i), &folder, err))
            return false;
        g_ptr_array_add(folders, folder);
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            return fail_at(err, node_item(node, i),
                           "'include' lists folders to search, and %s is not one", folder);
    }
    return true;
}

/* Headers that a flag brings in would change unnoticed, since the hash would not cover them. */
static bool read_flags(const struct node *node, GPtrArray *flags, ako_error *err)
{
    for (int i = 0; i < node_length(node); i++) {
        const struct node *item = node_item(node, i);
        const char *text;
        if (!node_text(item, &text, err))
            return false;
        if (*text != '-')
            return fail_at(err, item, "'%.64s' is no flag; write [-DN=4, --use_fast_math]", text);
        if (strstr(text, " -"))
            return fail_at(err, item, "list the flags one by one: [-DN=4, --use_fast_math]");
        if (g_regex_match_simple("^(-I|--?include|--pre-include|-isystem)", text, 0, 0))
            return fail_at(err, item,
                           "list folders under 'include', and #include files in the source");
        g_ptr_array_add(flags, g_strdup(text));
    }
    return true;
}

bool read_description(const struct spec *spec, const struct node *map, struct variant *variant,
                      ako_error *err)
{
    const struct signature *signature = spec_signature(spec);
    json_auto_t *names = json_copy(spec->names);
    json_auto_t *scope = scope_of_launch(signature);
    json_auto_t *whole_args = json_object();
    const struct description description = {signature, variant, names, scope, whole_args};
    for (int i = 0; i < signature->tensor_count; i++)
        add_whole_arg(&description, signature->tensors[i].name, "a tensor");
    for (int i = 0; i < signature->scalar_count; i++)
        add_whole_arg(&description, signature->scalars[i].name, "a scalar");
    return node_check_map(
               map, variant->is_inline ? WORDS("name", "source", HEADER_KEYS) : WORDS(HEADER_KEYS),
               err) &&
           read_params(&description, node_get(map, "params"), err) &&
           read_where(&description, node_get(map, "where"), err) &&
           read_scratch(&description, node_get(map, "scratch"), err) &&
           read_maps(&description, node_get(map, "tensor_maps"), err) &&
           read_steps(&description, map, err) &&
           read_folders(node_get(map, "include"), variant->include_folders, err) &&
           read_flags(node_get(map, "flags"), variant->flags, err);
}
