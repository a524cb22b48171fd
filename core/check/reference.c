/* The generated source is one kernel template with an instance for each step. In it each tensor and
 * statement is a lambda, so that a formula is pasted as the user wrote it. */
#include "check/formula.h"
#include "check/kernels/wire.h"
#include "check/sources.h"
#include "check/writer.h"

/* `prefix` and a name for each index: the statement's own, or else the elements of ako_at. */
static char *index_list(const struct statement *statement, const char *prefix)
{
    GString *list = g_string_new("");
    for (int i = 0; i < statement->rank; i++)
        if (prefix)
            g_string_append_printf(list, ", %s%s", prefix, statement->indices[i]);
        else
            g_string_append_printf(list, ", ako_at[%d]", i);
    return g_string_free(list, false);
}

static const char *without_comma(const char *list, const char *if_empty)
{
    return *list ? list + 2 : if_empty;
}

/* Takes a scratch buffer with a byte for each row of a tensor, or each element if it has one
 * dimension, and returns the code that marks the one at ako_0, ako_1, ... */
static char *add_marks(struct writer *writer, const struct tensor *tensor)
{
    g_autofree char *name = g_strdup_printf("ako_marks_%s", tensor->name);
    g_autoptr(GString) count = g_string_new("1"), row = g_string_new("0");
    for (int i = 0; i < MAX(tensor->rank - 1, 1); i++) {
        const char *extent = expr_text(tensor->shape[i]);
        g_string_append_printf(count, " * (%s)", extent);
        g_string_append_printf(g_string_prepend_c(row, '('), ") * (%s) + ako_%d", extent, i);
    }
    json_array_append_new(writer->scratch, json_pack("{ss ss}", "name", name, "bytes", count->str));
    writer_add_parameter(writer, name, "void *%s", name);
    return g_strdup_printf("ako_mark(%s, %s); ", name, row->str);
}

/* An element's place in a packed tensor, from the indices ako_0, ako_1, ... */
static void write_packed_offset(const struct tensor *tensor, GString *offset)
{
    g_string_assign(offset, "0");
    for (int i = 0; i < tensor->digit_count; i++) {
        const struct digit *digit = &tensor->digits[i];
        g_string_prepend_c(offset, '(');
        if (digit->size)
            g_string_append_printf(offset, ") * %d + ako_%d / %dull %% %d", digit->size,
                                   digit->dimension, digit->step, digit->size);
        else
            g_string_append_printf(offset, ") * ((%s) / %dull) + ako_%d / %dull",
                                   expr_text(tensor->shape[digit->dimension]), digit->step,
                                   digit->dimension, digit->step);
    }
}

/* Takes the tensor's address and strides, and defines ako_offset_NAME(indices). */
static void write_tensor(struct writer *writer, const struct tensor *tensor)
{
    g_autoptr(GString) indices = g_string_new(""), offset = g_string_new("0"),
                       names = g_string_new("");
    writer_add_parameter(writer, tensor->name, "void *ako_memory_%s", tensor->name);
    for (int i = 0; i < tensor->rank; i++) {
        g_string_append_printf(indices, ", long long ako_%d", i);
        g_string_append_printf(names, ", ako_%d", i);
        g_string_append_printf(offset, " + ako_%d", i);
        if (i == tensor->rank - 1)
            break;
        g_autofree char *stride = g_strdup_printf("%s.stride%d", tensor->name, i);
        writer_add_parameter(writer, stride, "long long ako_stride%d_%s", i, tensor->name);
        g_string_append_printf(offset, " * ako_stride%d_%s", i, tensor->name);
    }
    if (tensor->packing)
        write_packed_offset(tensor, offset);
    g_string_append_printf(writer->body, "auto ako_offset_%s = [&](%s) { return %s; };\n",
                           tensor->name, without_comma(indices->str, ""), offset->str);
    g_autofree char *mark =
        writer->oracle && tensor->partly_used ? add_marks(writer, tensor) : NULL;
    if (!tensor->is_output)
        g_string_append_printf(
            writer->body,
            "auto %s = [&](%s) { %sreturn ako_load<%d>(ako_memory_%s, ako_offset_%s(%s)); };\n",
            tensor->name, without_comma(indices->str, ""), mark ? mark : "", tensor->dtype,
            tensor->name, tensor->name, without_comma(names->str, ""));
}

static void write_axis(struct writer *writer, const struct axis *axis)
{
    writer_add_parameter(writer, axis->name, "long long %s", axis->name);
    g_autofree char *upper = g_ascii_strup(axis->name, -1);
    if ((axis->kind == AXIS_FIXED || axis->kind == AXIS_OPTION) && !g_str_equal(upper, axis->name))
        g_string_append_printf(writer->body, "const long long %s = %s;\n", upper, axis->name);
    for (size_t i = 0; i < json_array_size(axis->choices); i++) {
        const char *word = json_string_value(json_array_get(axis->choices, i));
        if (word)
            g_string_append_printf(writer->body, "constexpr long long %s = %zu;\n", word, i);
    }
}

static void write_interface(struct writer *writer)
{
    const struct signature *signature = writer->signature;
    writer_add_parameter(writer, writer->oracle ? "AKO_SLICE" : "0", "long long ako_slice");
    const char *slices = writer->by_rows ? writer_rows_axis(writer) : "1";
    writer_add_parameter(writer, writer->oracle ? "AKO_SLICES" : slices, "long long ako_slices");
    if (writer->oracle) {
        writer_add_parameter(writer, "AKO_ROUNDS", "long long ako_rounds");
        g_string_append(writer->body, "const ako_may_round may_round = {ako_rounds != 0};\n");
    }
    for (int i = 0; i < signature->axis_count; i++)
        write_axis(writer, &signature->axes[i]);
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        writer_add_parameter(writer, scalar->name, "%s ako_scalar_%s",
                             scalar->dtype == DTYPE_FP32 ? "float" : "long long", scalar->name);
        g_string_append_printf(writer->body, "const auto %s = ako_widen(ako_scalar_%s);\n",
                               scalar->name, scalar->name);
    }
    for (int i = 0; i < signature->tensor_count; i++)
        if (!writer->oracle || !signature->tensors[i].is_output)
            write_tensor(writer, &signature->tensors[i]);
}

/* A statement's right side, in which a name without indices may be read with or without `()`. */
static char *with_empty_indices(const struct spec *spec, guint index)
{
    char *text = g_strdup(statement_at(spec, index)->expression);
    for (guint earlier = 0; earlier < index; earlier++) {
        if (statement_at(spec, earlier)->rank > 0)
            continue;
        g_autofree char *pattern = g_strdup_printf("\\b%s\\b(?!\\s*\\()",
                                                   statement_at(spec, earlier)->name),
                        *before = text;
        g_autoptr(GRegex) bare = g_regex_new(pattern, 0, 0, NULL);
        text = g_regex_replace(bare, before, -1, 0, "\\0()", 0, NULL);
    }
    return text;
}

/* Defines ako_formula_NAME(team, indices), and ako_read_NAME(indices) for its value. */
static void write_statement(struct writer *writer, guint index)
{
    const struct statement *statement = statement_at(writer->spec, index);
    const char *name = statement->name;
    g_autofree char *declared = index_list(statement, "long long "),
                    *names = index_list(statement, ""), *at = index_list(statement, NULL),
                    *path = g_strescape(writer->spec->path, NULL),
                    *expression = with_empty_indices(writer->spec, index);
    bool continued = writer_is_continued(writer, index);
    g_string_append_printf(writer->body,
                           "auto ako_formula_%s = [&](auto ako_team%s) { return %s(\n"
                           "#line %d \"%s\"\n%s); };\n#line 1 \"<ako>/reference\"\n",
                           name, declared, continued ? "ako_widen_term" : "ako_widen",
                           statement->line, path, expression);
    g_autofree char *read = g_strdup_printf("ako_formula_%s(ako_alone()%s)", name, names);
    if (writer_is_kept(writer, index)) {
        bool sliced = writer_is_independent(writer, statement);
        size_t bytes = continued        ? sizeof(struct kept_total)
                       : writer->oracle ? sizeof(struct expected)
                                        : sizeof(int64_t);
        g_autofree char *kept = writer_add_scratch(writer, "kept", statement, sliced, bytes),
                        *space = writer_space_text(statement, sliced),
                        *formula = g_strdup_printf("ako_formula_%s(ako_team%s)", name, at),
                        *store = g_strdup_printf("ako_keep(%s, ako_flat, ako_value)", kept),
                        *computed = read;
        writer_add_step(writer, statement, sliced, statement_reduces(statement), formula, store);
        read = g_strdup_printf("ako_recall(%s, %s.flat(%s), decltype(%s)())", kept, space,
                               without_comma(names, "0"), computed);
    }
    g_string_append_printf(writer->body, "auto ako_read_%s = [&](%s) { return %s; };\n", name,
                           without_comma(declared, ""), read);
    int stored =
        statement->tensor < 0 ? -1 : (int)writer->signature->tensors[statement->tensor].dtype;
    g_string_append_printf(
        writer->body, "auto %s = [&](%s) { return ako_as_stored<%d>(ako_read_%s(%s)); };\n", name,
        without_comma(declared, ""), stored, name, without_comma(names, ""));
}

/* Outputs are written last, so that an input always means its value before the call. */
static void write_output(struct writer *writer, guint index)
{
    const struct statement *statement = statement_at(writer->spec, index);
    const char *name = statement->name;
    bool kept = writer_is_kept(writer, index);
    g_autofree char *at = index_list(statement, NULL), *store = NULL;
    g_autofree char *formula = kept
                                   ? g_strdup_printf("ako_read_%s(%s)", name, without_comma(at, ""))
                                   : g_strdup_printf("ako_formula_%s(ako_team%s)", name, at);
    bool sliced = (writer->oracle || writer->by_rows) && statement->rank > 0;
    if (writer->oracle) {
        g_autofree char *expected =
            writer_add_scratch(writer, "expected", statement, sliced, sizeof(struct expected));
        store = g_strdup_printf("ako_keep(%s, ako_flat, ako_expect(ako_value))", expected);
    } else {
        store = g_strdup_printf("ako_store(%d, ako_memory_%s, ako_offset_%s(%s), ako_value)",
                                writer->signature->tensors[statement->tensor].dtype, name, name,
                                without_comma(at, ""));
    }
    writer_add_step(writer, statement, sliced, !kept && statement_reduces(statement), formula,
                    store);
}

static char *write_source(struct writer *writer, enum reference_kind kind)
{
    const struct spec *spec = writer->spec;
    bool compares = false;
    write_interface(writer);
    for (guint i = 0; i < spec->statements->len; i++) {
        write_statement(writer, i);
        compares |= formula_compares(statement_at(spec, i)->expression);
    }
    for (int tensor = 0; tensor < writer->signature->tensor_count; tensor++)
        for (guint i = 0; i < spec->statements->len; i++)
            if (statement_at(spec, i)->tensor == tensor)
                write_output(writer, i);
    if (writer->by_rows)
        writer_add_rows_step(writer);
    GString *source = g_string_new("");
    g_string_printf(source, "#define AKO_DTYPE %d\n#define AKO_COMPARES %d\n",
                    writer->signature->dtype, compares);
    sources_append_prelude(source, kind);
    g_string_append_printf(source,
                           "#line 1 \"<ako>/reference\"\nnamespace ako_maths {\n"
                           "template <int AKO_STEP>\n"
                           "__global__ void __launch_bounds__(512) ako_step(%s) {\n%s}\n}\n",
                           writer->parameters->str, writer->body->str);
    return g_string_free(source, false);
}

struct variant *variant_of_source(const char *name, char *source, json_t *launch)
{
    struct variant *variant = g_new0(struct variant, 1);
    variant->name = g_strdup(name);
    variant->path = g_strdup_printf("<ako>/%s", name);
    variant->source = source;
    variant->params = json_object();
    variant->launch = launch;
    variant->include_folders = g_ptr_array_new_with_free_func(g_free);
    variant->flags = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(variant->flags, g_strdup("-DAKO_TRUSTED"));
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, source, -1);
    g_strlcpy(variant->hash, hash, sizeof variant->hash);
    return variant;
}

struct variant *reference_variant(const struct spec *spec, enum dtype dtype,
                                  enum reference_kind kind, bool emulated)
{
    g_autoptr(GString) parameters = g_string_new(""), body = g_string_new(""),
                       row = g_string_new("");
    json_auto_t *args = json_array();
    struct writer writer = {.spec = spec,
                            .signature = spec->signatures[dtype],
                            .oracle = kind == REFERENCE_ORACLE,
                            .emulated = emulated,
                            .parameters = parameters,
                            .body = body,
                            .row = row,
                            .args = args,
                            .scratch = json_array(),
                            .steps = json_array()};
    writer.by_rows = writer_needs_rows(&writer);
    char *source = write_source(&writer, kind);
    return variant_of_source(
        writer.oracle ? "oracle" : "reference", source,
        json_pack("{so so}", "scratch", writer.scratch, "steps", writer.steps));
}

json_t *reference_params(enum reference_kind kind)
{
    return kind == REFERENCE_ORACLE
               ? json_pack("{si si si}", "AKO_SLICE", 0, "AKO_SLICES", 1, "AKO_ROUNDS", 0)
               : json_object();
}
