/* ako list: the shipped ops, or one op in full. */
#include "cli/cli.h"
#include "spec/spec.h"
#include <stdio.h>

static json_t *describe(const struct spec *spec)
{
    json_t *dtypes = json_array(), *variants = json_array();
    for (int i = 0; i < spec->dtype_count; i++)
        json_array_append_new(dtypes, json_string(dtype_info(spec->dtypes[i])->name));
    for (guint i = 0; i < spec->variants->len; i++) {
        const struct variant *variant = spec->variants->pdata[i];
        json_array_append_new(
            variants,
            json_pack("{ss sO sI sO* ss}", "name", variant->name, "params", variant->params,
                      "candidates", (json_int_t)variant_candidate_count(variant), "where",
                      json_object_get(variant->launch, "where"), "hash", variant->hash));
    }
    json_t *op = json_pack("{ss ss ss so}", "op", spec->op, "summary", spec->summary, "meaning",
                           spec->meaning, "dtypes", dtypes);
    json_object_update_missing(op, spec_signature(spec)->json);
    json_object_set_new(op, "variants", variants);
    json_object_set(op, "shapes", spec->shape_sets);
    return op;
}

/* Adds one item to a line of the form "  label     a, b, c". */
G_GNUC_PRINTF(3, 4) static void print_item(const char *label, size_t index, const char *format, ...)
{
    if (index == 0)
        printf("\n  %-9s ", label);
    else
        fputs(", ", stdout);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
}

/* An array's strings and integers, joined. */
static char *join(const json_t *array, const char *separator)
{
    GString *text = g_string_new(NULL);
    const json_t *item;
    size_t i;
    json_array_foreach(array, i, item)
    {
        g_string_append(text, i ? separator : "");
        if (json_is_string(item))
            g_string_append(text, json_string_value(item));
        else
            g_string_append_printf(text, "%lld", json_integer_value(item));
    }
    return g_string_free(text, false);
}

static void print_heading(const struct spec *spec)
{
    static const char *const kinds[] = {"dynamic", "fixed", "capacity"};
    const struct signature *signature = spec_signature(spec);
    printf("%s%s%s", spec->op, *spec->summary ? ": " : "", spec->summary);
    for (int i = 0; i < spec->dtype_count; i++)
        print_item("dtypes", i, "%s", dtype_info(spec->dtypes[i])->name);
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        g_autofree char *choices = join(axis->choices, " or ");
        print_item("axes", i, "%s (%s)", axis->name,
                   axis->kind == AXIS_OPTION ? choices : kinds[axis->kind]);
    }
    if (spec->function)
        print_item("reference", 0, "%s(), in PyTorch",
                   json_string_value(json_object_get(spec->function, "function")));
}

static void print_briefly(const struct spec *spec)
{
    const char *name;
    const json_t *set;
    size_t count = 0;
    print_heading(spec);
    for (guint i = 0; i < spec->variants->len; i++)
        print_item("variants", i, "%s", ((struct variant *)spec->variants->pdata[i])->name);
    json_object_foreach(spec->shape_sets, name, set)
        print_item("shapes", count++, "%s (%zu)", name, json_array_size(set));
    putchar('\n');
}

static void print_operands(const struct signature *signature)
{
    size_t counts[2] = {0};
    for (int i = 0; i < signature->require_count; i++)
        print_item("requires", i, "%s", expr_text(signature->requirements[i]));
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        const json_t *json = json_array_get(json_object_get(signature->json, "tensors"), i);
        g_autofree char *shape = join(json_object_get(json, "shape"), ", ");
        print_item(tensor->is_output ? "outputs" : "inputs", counts[tensor->is_output]++, "%s[%s]",
                   tensor->name, shape);
    }
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        print_item("scalars", i, "%s", scalar->name);
        if (scalar->has_default)
            printf(" = %g", scalar->default_value);
    }
}

static void print_variant(const struct variant *variant)
{
    const char *name, *where = json_string_value(json_object_get(variant->launch, "where"));
    const json_t *values;
    int64_t count = variant_candidate_count(variant);
    print_item("variant", 0, "%s: %lld candidate%s", variant->name, (long long)count,
               count == 1 ? "" : "s");
    json_object_foreach(variant->params, name, values)
    {
        g_autofree char *text = join(values, ", ");
        print_item("", 0, "  %s: %s", name, text);
    }
    if (where)
        print_item("", 0, "  where %s", where);
}

static void print_fully(const struct spec *spec)
{
    const char *name;
    const json_t *set, *shape;
    size_t i;
    print_heading(spec);
    print_operands(spec_signature(spec));
    for (i = 0; i < spec->variants->len; i++)
        print_variant(spec->variants->pdata[i]);
    json_object_foreach(spec->shape_sets, name, set)
    {
        print_item("shapes", 0, "%s", name);
        json_array_foreach(set, i, shape)
        {
            g_autofree char *text = spec_shape_text(shape);
            print_item("", 0, "  %s", text);
        }
    }
    putchar('\n');
}

int command_list(int argc, char **argv)
{
    gboolean as_json = false;
    const GOptionEntry flags[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    ako_error err;
    if (!cli_parse(&argc, &argv, "[OP]",
                   "Lists the shipped ops, or one in full. OP is an op's name or a spec's path.",
                   flags, 1, &err))
        return cli_fail(&err);
    g_autoptr(GPtrArray) shipped = spec_list_shipped();
    json_auto_t *result = json_pack("{s[]}", "ops");
    int status = 0;
    for (guint i = 0; i < (argc > 1 ? 1 : shipped->len); i++) {
        g_autoptr(spec_t) spec = spec_load(argc > 1 ? argv[1] : shipped->pdata[i], NULL, &err);
        if (!spec)
            status = cli_fail(&err);
        else if (as_json)
            json_array_append_new(json_object_get(result, "ops"), describe(spec));
        else
            (argc > 1 ? print_fully : print_briefly)(spec);
    }
    if (as_json && status == 0)
        cli_print_json(result);
    return status;
}
