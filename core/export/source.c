/* Catalogs as a C file and its header. */
#include "export/source.h"
#include "base/embed.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "export/export.h"
#include "spec/text.h"
#include <inttypes.h>

/* In each, PREFIX stands for the export's name, and @NAME@ for a generated part. */
EMBED(export_header_text, "core/export/header.inc");
EMBED(export_launcher_text, "core/export/launcher.inc");
EMBED(export_function_text, "core/export/function.inc");

static const char first_words[] = "/* Written by ako export";

static const char *scalar_type(const struct scalar *scalar)
{
    return scalar->dtype == DTYPE_FP32 ? "float" : "int64_t";
}

static void declare_axis(GString *out, const char *type_name, const struct axis *axis)
{
    g_string_append_printf(out, "    int64_t %s;", axis->name);
    if (json_is_string(json_array_get(axis->choices, 0)))
        g_string_append_printf(out, " /* %s_%s_... */", type_name, axis->name);
    g_string_append_c(out, '\n');
}

static void declare_choices(GString *out, const char *type_name, const struct axis *axis)
{
    if (!json_is_string(json_array_get(axis->choices, 0)))
        return;
    g_string_append(out, "enum {");
    for (size_t i = 0; i < json_array_size(axis->choices); i++)
        g_string_append_printf(out, "%s %s_%s_%s", i ? "," : "", type_name, axis->name,
                               json_string_value(json_array_get(axis->choices, i)));
    g_string_append(out, " };\n");
}

static void declare_tensor(const struct source *source, const struct signature *signature,
                           const struct tensor *tensor)
{
    if (tensor->updates)
        return;
    g_string_append_printf(source->header, "    %s_tensor %s; /* %s [", source->prefix,
                           tensor->name, tensor->is_output ? "output" : "input");
    for (int d = 0; d < tensor->rank; d++)
        g_string_append_printf(source->header, "%s%s", d ? ", " : "", expr_text(tensor->shape[d]));
    g_string_append_printf(source->header, "]%s", tensor->strided ? ", strided" : "");
    for (int i = 0; i < signature->tensor_count; i++)
        if (signature->tensors[i].updates &&
            &signature->tensors[signature->tensors[i].alias] == tensor)
            g_string_append(source->header, ", updated in place");
    g_string_append(source->header, " */\n");
    if (tensor->packing)
        g_string_append_printf(source->header,
                               "    const char *%s_packing; /* \"%s\", from ako_pack */\n",
                               tensor->name, tensor->packing);
}

static void declare_op(const struct source *source, const struct signature *signature)
{
    GString *out = source->header;
    g_autofree char *type_name = g_strjoin("_", source->prefix, signature->op, NULL);
    g_string_append_c(out, '\n');
    for (int i = 0; i < signature->axis_count; i++)
        declare_choices(out, type_name, &signature->axes[i]);
    g_string_append_printf(out, "typedef struct %s_args {\n", type_name);
    for (int i = 0; i < signature->axis_count; i++)
        declare_axis(out, type_name, &signature->axes[i]);
    for (int i = 0; i < signature->tensor_count; i++)
        declare_tensor(source, signature, &signature->tensors[i]);
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        g_string_append_printf(out, "    %s %s; /* from %g to %g */\n", scalar_type(scalar),
                               scalar->name, scalar->low, scalar->high);
    }
    g_string_append_printf(out, "} %s_args;\n", type_name);
}

/* Copies the arguments into the call, and checks what the spec says of them. */
static void write_reading(GString *out, const struct signature *signature)
{
    for (int i = 0; i < signature->axis_count; i++)
        g_string_append_printf(out, "    c->axes[%d] = within(c, args->%s, %s, INT64_MAX);\n", i,
                               signature->axes[i].name,
                               signature->axes[i].kind == AXIS_OPTION ? "INT64_MIN" : "0");
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        g_string_append_printf(
            out, "    c->scalars[%d] = between(c, (double)args->%s, (%s)%.17g, (%s)%.17g);\n", i,
            scalar->name, scalar_type(scalar), scalar->low, scalar_type(scalar), scalar->high);
    }
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (tensor->packing)
            g_string_append_printf(
                out, "    require(c, args->%s_packing && !strcmp(args->%s_packing, \"%s\"));\n",
                tensor->name, tensor->name, tensor->packing);
        g_string_append_printf(
            out,
            "    add_tensor(c, &args->%s, (struct tensor){.bits = %d, .rank = %d, "
            ".strided = %d,\n        .is_output = %d, .alias = %d, .updates = %d, "
            ".extents = {",
            signature->tensors[tensor->updates ? tensor->alias : i].name,
            dtype_info(tensor->dtype)->bits, tensor->rank, tensor->strided, tensor->is_output,
            tensor->alias, tensor->updates);
        for (int d = 0; d < tensor->rank; d++)
            source_expr(g_string_append(out, d ? ", " : ""), tensor->shape[d], NULL);
        g_string_append(out, tensor->rank ? "}});\n" : "0}});\n");
    }
    for (int i = 0; i < signature->require_count; i++) {
        g_string_append(out, "    require(c, is_empty(c) || is_set(");
        source_expr(out, signature->requirements[i], NULL);
        g_string_append(out, "));\n");
    }
}

static bool write_decision(struct source *source, const struct signature *signature,
                           const json_t *entry, GString *rows, ako_error *err)
{
    struct coverage coverage;
    unsigned plan;
    if (!coverage_read(signature, entry, &coverage, err) ||
        !source_plan(source, signature, entry, &plan, err))
        return false;
    g_string_append_printf(rows, "        {plan_%u, %d, %d, %d, %" PRId64 ", %d, {", plan,
                           coverage.layout.strided, coverage.layout.in_place, coverage.layout.align,
                           coverage.serves.max_span, signature->axis_count);
    for (int i = 0; i < MAX(1, signature->axis_count); i++)
        g_string_append_printf(rows, "%s{%" PRId64 ", %" PRId64 "}", i ? ", " : "",
                               coverage.serves.axes[i].low, coverage.serves.axes[i].high);
    g_string_append(rows, "}},\n");
    return true;
}

static GString *from_template(const struct source *source, const char *text)
{
    GString *out = g_string_new(text);
    g_string_replace(out, "PREFIX", source->prefix, 0);
    return out;
}

/* Writes nothing for a dtype that has no decision. */
static bool write_function(struct source *source, const struct signature *signature,
                           const json_t *entries, ako_error *err)
{
    const char *dtype = dtype_info(signature->dtype)->name;
    g_autoptr(GString) rows = g_string_new(""), reading = g_string_new("");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (g_str_equal(entry_text(json_array_get(entries, i), "dtype"), dtype) &&
            !write_decision(source, signature, json_array_get(entries, i), rows, err))
            return false;
    if (rows->len == 0)
        return true;
    write_reading(reading, signature);
    g_autoptr(GString) text = from_template(source, export_function_text);
    g_string_replace(text, "@OP@", signature->op, 0);
    g_string_replace(text, "@DTYPE@", dtype, 0);
    g_string_replace(text, "@DECISIONS@\n", rows->str, 0);
    g_string_replace(text, "@READING@\n", reading->str, 0);
    g_auto(GStrv) parts = g_strsplit(text->str, "@DEFINITIONS@", 2);
    g_string_append(source->header, parts[0]);
    g_string_append(source->code, parts[1]);
    return true;
}

static bool write_op(struct source *source, const json_t *catalog, ako_error *err)
{
    const json_t *signatures = json_object_get(catalog, "signatures");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(signatures); i++) {
        struct signature *signature = signature_parse(json_array_get(signatures, i), err);
        if (signature && i == 0)
            declare_op(source, signature);
        ok = signature &&
             write_function(source, signature, json_object_get(catalog, "entries"), err);
        signature_free(signature);
    }
    return ok;
}

static bool write_images(GString *out, const GPtrArray *files, ako_error *err)
{
    for (unsigned i = 0; i < files->len; i++) {
        g_autofree char *bytes = NULL;
        g_autoptr(GError) error = NULL;
        size_t size;
        if (!g_file_get_contents(files->pdata[i], &bytes, &size, &error))
            return fail(err, AKO_UNAVAILABLE, "%s", error->message);
        g_string_append_printf(out, "static const _Alignas(64) unsigned char image_%u[] = {", i);
        for (size_t j = 0; j < size; j++)
            g_string_append_printf(out, j % 32 ? "%u," : "\n%u,", (guchar)bytes[j]);
        g_string_append(out, "\n};\n");
    }
    g_string_append(out, "static const unsigned char *const images[] = {\n");
    for (unsigned i = 0; i < files->len; i++)
        g_string_append_printf(out, "    image_%u,\n", i);
    g_string_append(out, "};\n");
    return true;
}

static bool check_replaceable(const char *path, ako_error *err)
{
    g_autofree char *old = NULL;
    if (g_file_get_contents(path, &old, NULL, NULL) && *old && !strstr(old, first_words))
        return fail(err, AKO_BAD_INPUT, "%s was not written by ako export; name another --output",
                    path);
    return file_check_writable(path, err);
}

static bool write_files(const struct source *source, const char *stem, const char *device,
                        ako_error *err)
{
    g_autoptr(GString) header = from_template(source, export_header_text);
    g_autoptr(GString) code = from_template(source, export_launcher_text);
    g_autoptr(GString) model = g_string_new(""), images = g_string_new("");
    g_autofree char *header_path = g_strconcat(stem, ".h", NULL);
    g_autofree char *code_path = g_strconcat(stem, ".c", NULL);
    source_string(model, device);
    if (!check_replaceable(header_path, err) || !check_replaceable(code_path, err) ||
        !write_images(images, source->files, err))
        return false;
    g_string_replace(header, "@OPS@", source->header->str, 1);
    g_string_replace(header, "@MODEL@", model->str, 1);
    g_string_replace(code, "@OPS@\n", source->code->str, 1);
    g_string_replace(code, "@FUNCTIONS@\n", source->functions->str, 1);
    g_string_replace(code, "@IMAGES@\n", images->str, 1);
    return file_write(header_path, header->str, err) && file_write(code_path, code->str, err);
}

bool export_source(const json_t *catalogs, const char *stem, ako_error *err)
{
    g_autofree char *prefix = g_path_get_basename(stem);
    if (!text_is_identifier(prefix) || g_str_has_suffix(stem, "/"))
        return fail(err, AKO_BAD_INPUT,
                    "'%s' starts each exported name, so it must be a C identifier", prefix);
    const json_t *first = json_array_get(entry_get(json_array_get(catalogs, 0), "entries"), 0);
    g_autoptr(GString) header = g_string_new(""), code = g_string_new("");
    g_autoptr(GString) functions = g_string_new("");
    g_autoptr(GPtrArray) files = g_ptr_array_new(), plans = g_ptr_array_new_with_free_func(g_free);
    struct source source = {prefix, g_str_equal(entry_text(first, "timing"), "chained"),
                            header, code,
                            files,  functions,
                            0,      plans};
    for (size_t i = 0; i < json_array_size(catalogs); i++)
        if (!write_op(&source, json_array_get(catalogs, i), err))
            return false;
    return write_files(&source, stem, entry_text(first, "device"), err);
}
