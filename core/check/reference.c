/* The generated source is one kernel template with an instance for each step. In it each tensor and
 * statement is a lambda, so that a formula is pasted as the user wrote it. */
#include "check/reference.h"
#include "check/formula.h"
#include "check/kernels/wire.h"
#include "check/sources.h"

#define ROWS_STEP "-1"

struct writer {
    const struct spec *spec;
    const struct signature *signature;
    bool oracle, emulated;
    bool
        by_rows; /* the last step takes all independent statements, a row at a time in each block */
    GString *parameters, *body, *row;
    json_t *args, *scratch, *steps;
};

static const struct statement *statement_at(const struct spec *spec, guint index)
{
    return g_ptr_array_index(spec->statements, index);
}

static bool reduces(const struct statement *statement)
{
    g_autoptr(GArray) found = formula_reductions(statement->expression);
    return found->len > 0;
}

static bool is_read_later(const struct spec *spec, guint index)
{
    for (guint later = index + 1; later < spec->statements->len; later++)
        if (formula_mentions(statement_at(spec, later)->expression,
                             statement_at(spec, index)->name))
            return true;
    return false;
}

/* Whether a later reduction with more indices reads a statement, and so each of its values often. */
static bool is_read_often(const struct spec *spec, guint index)
{
    const struct statement *statement = statement_at(spec, index);
    for (guint later = index + 1; later < spec->statements->len; later++) {
        const struct statement *reader = statement_at(spec, later);
        if (reader->rank >= statement->rank && reduces(reader) &&
            formula_mentions(reader->expression, statement->name))
            return true;
    }
    return false;
}

/* Whether a later statement is a contraction of this one, whose tiles read it again and again. */
static bool is_contracted(const struct spec *spec, guint index)
{
    const char *name = statement_at(spec, index)->name;
    for (guint later = index + 1; later < spec->statements->len; later++) {
        g_auto(GStrv) parts = formula_contraction(statement_at(spec, later)->expression);
        if (parts &&
            (g_str_equal(parts[PART_LEFT_NAME], name) || g_str_equal(parts[PART_RIGHT_NAME], name)))
            return true;
    }
    return false;
}

/* Whether a statement's values go to scratch. The plain reference is unfused, and stages outputs
 * that may be in an input's memory. The oracle saves memory by recomputing whatever is cheap. */
static bool is_kept(const struct writer *writer, guint index)
{
    const struct statement *statement = statement_at(writer->spec, index);
    bool is_read = is_read_later(writer->spec, index);
    if (writer->oracle)
        return (is_read && reduces(statement)) || is_contracted(writer->spec, index) ||
               (formula_is_costly(statement->expression) && is_read_often(writer->spec, index));
    return is_read ||
           (statement->tensor >= 0 && writer->signature->tensors[statement->tensor].alias >= 0);
}

static bool is_independent(const struct writer *writer, const struct statement *statement)
{
    int axis = writer->spec->independent;
    return (writer->oracle || writer->by_rows) && axis >= 0 && statement->rank > 0 &&
           g_str_equal(statement->extents[0], writer->signature->axes[axis].name);
}

static const char *rows_axis(const struct writer *writer)
{
    return writer->signature->axes[writer->spec->independent].name;
}

/* The plain reference goes by rows where a temporary would grow with the square of their number.
 * It cannot where one row's output may land on another's input. */
static bool needs_rows(const struct writer *writer)
{
    if (writer->oracle || writer->spec->independent < 0)
        return false;
    bool is_square = false;
    for (guint i = 0; i < writer->spec->statements->len; i++) {
        const struct statement *statement = statement_at(writer->spec, i);
        if (statement->tensor >= 0 && writer->signature->tensors[statement->tensor].alias >= 0)
            return false;
        for (int d = 1; statement->tensor < 0 && d < statement->rank; d++)
            is_square |= g_str_equal(statement->extents[0], rows_axis(writer)) &&
                         formula_mentions(statement->extents[d], rows_axis(writer));
    }
    return is_square;
}

static char *row_blocks_text(const struct writer *writer)
{
    return g_strdup_printf("min(%s, 2 * sm_count)", rows_axis(writer));
}

__attribute__((format(printf, 3, 4))) static void
add_parameter(struct writer *writer, const char *argument, const char *format, ...)
{
    g_string_append(writer->parameters, writer->parameters->len ? ", " : "");
    va_list values;
    va_start(values, format);
    g_string_append_vprintf(writer->parameters, format, values);
    va_end(values);
    json_array_append_new(writer->args, json_string(argument));
}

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
    add_parameter(writer, name, "void *%s", name);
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
    add_parameter(writer, tensor->name, "void *ako_memory_%s", tensor->name);
    for (int i = 0; i < tensor->rank; i++) {
        g_string_append_printf(indices, ", long long ako_%d", i);
        g_string_append_printf(names, ", ako_%d", i);
        g_string_append_printf(offset, " + ako_%d", i);
        if (i == tensor->rank - 1)
            break;
        g_autofree char *stride = g_strdup_printf("%s.stride%d", tensor->name, i);
        add_parameter(writer, stride, "long long ako_stride%d_%s", i, tensor->name);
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
    add_parameter(writer, axis->name, "long long %s", axis->name);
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
    add_parameter(writer, writer->oracle ? "AKO_SLICE" : "0", "long long ako_slice");
    const char *slices = writer->by_rows ? rows_axis(writer) : "1";
    add_parameter(writer, writer->oracle ? "AKO_SLICES" : slices, "long long ako_slices");
    for (int i = 0; i < signature->axis_count; i++)
        write_axis(writer, &signature->axes[i]);
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        add_parameter(writer, scalar->name, "%s ako_scalar_%s",
                      scalar->dtype == DTYPE_FP32 ? "float" : "long long", scalar->name);
        g_string_append_printf(writer->body, "const auto %s = ako_widen(ako_scalar_%s);\n",
                               scalar->name, scalar->name);
    }
    for (int i = 0; i < signature->tensor_count; i++)
        if (!writer->oracle || !signature->tensors[i].is_output)
            write_tensor(writer, &signature->tensors[i]);
}

/* An expression for the most elements that a step covers. */
static char *count_text(const struct writer *writer, const struct statement *statement, bool sliced)
{
    GString *count = g_string_new("1");
    for (int i = sliced && writer->by_rows; i < statement->rank; i++)
        g_string_append_printf(count, i == 0 && sliced ? " * ceil_div(%s, AKO_SLICES)" : " * (%s)",
                               statement->extents[i]);
    return g_string_free(count, false);
}

static char *space_text(const struct statement *statement, bool sliced)
{
    GString *space = g_string_new("");
    g_string_printf(space, "ako_space<%d>{{%s", MAX(statement->rank, 1),
                    statement->rank ? "" : "1");
    for (int i = 0; i < statement->rank; i++)
        g_string_append_printf(space, "%s(long long)(%s)", i ? ", " : "", statement->extents[i]);
    g_string_append_printf(space, "}, %s}", sliced ? "ako_slice, ako_slices" : "0, 1");
    return g_string_free(space, false);
}

/* Takes a scratch buffer for a statement's values, and returns its name. */
static char *add_scratch(struct writer *writer, const char *purpose,
                         const struct statement *statement, bool sliced)
{
    char *name = g_strdup_printf("ako_%s_%s", purpose, statement->name);
    g_autofree char *count = count_text(writer, statement, sliced);
    size_t element_bytes = writer->oracle ? sizeof(struct expected) : sizeof(int64_t);
    if (sliced && writer->by_rows) {
        g_autofree char *blocks = row_blocks_text(writer), *row = count;
        g_string_append_printf(writer->body, "%s = (long long *)%s + blockIdx.x * (%s);\n", name,
                               name, row);
        count = g_strdup_printf("%s * %s", row, blocks);
    }
    json_array_append_new(writer->scratch,
                          json_pack("{ss so}", "name", name, "bytes",
                                    json_sprintf("%s * %zu", count, element_bytes)));
    add_parameter(writer, name, "void *%s", name);
    return name;
}

/* Whether neighbouring elements of a statement read neighbouring elements of an input. */
static bool reads_side_by_side(const struct writer *writer, const struct statement *statement)
{
    for (int i = 0; statement->rank > 1 && i < writer->signature->tensor_count; i++)
        if (formula_reads_along(statement->expression, writer->signature->tensors[i].name,
                                statement->indices[statement->rank - 1]))
            return true;
    return false;
}

/* A reduction takes a block for each element while there are few, then a warp, then part of one. */
static json_t *step_geometry(const struct writer *writer, const struct statement *statement,
                             const char *count, bool shared)
{
    /* Threads that cooperate are slow on the CPU device, so only a few elements get them there. */
    if (writer->emulated && writer->oracle)
        return json_pack("{s[s] s[s]}", "grid", "1", "block", "1");
    const char *many =
        reads_side_by_side(writer, statement) ? "1 << 16 ? 32 : 1" : "1 << 20 ? 32 : 8";
    g_autofree char *lanes =
        !shared            ? g_strdup("1")
        : writer->emulated ? g_strdup_printf("(%s < 32 ? 512 : 1)", count)
                           : g_strdup_printf("(%s < 4096 ? 512 : %s < %s)", count, count, many);
    g_autofree char *teams = g_strdup_printf("max(256 / %s, 1)", lanes);
    return json_pack("{s[o] s[ss]}", "grid",
                     json_sprintf("max(min(ceil_div(%s, %s), sm_count * 64), 1)", count, teams),
                     "block", lanes, teams);
}

static bool is_real_input(const struct signature *signature, const char *name)
{
    int tensor = signature_tensor(signature, name);
    return tensor >= 0 && !signature->tensors[tensor].is_output &&
           !dtype_info(signature->tensors[tensor].dtype)->is_integer;
}

/* From this many elements, a contraction is faster in tiles. */
static int least_tiled_count(const struct writer *writer)
{
    return writer->emulated ? 1 << 12 : 1 << 16;
}

/* If the oracle can take the statement in tiles, the arguments that ako_contract needs for that. */
static char *contraction_text(const struct writer *writer, const struct statement *statement)
{
    bool may_tile = writer->oracle && (statement->rank == 2 || statement->rank == 3);
    g_auto(GStrv) parts = may_tile ? formula_contraction(statement->expression) : NULL;
    if (!parts || (!is_real_input(writer->signature, parts[PART_LEFT_NAME]) &&
                   !is_real_input(writer->signature, parts[PART_RIGHT_NAME])))
        return NULL;
    const char *row = statement->indices[0], *column = statement->indices[statement->rank - 1],
               *batch = statement->rank == 3 ? statement->indices[1] : "ako_batch",
               *index = parts[PART_INDEX];
    bool swaps = formula_mentions(parts[PART_LEFT], column);
    const char *left = parts[swaps ? PART_RIGHT : PART_LEFT],
               *right = parts[swaps ? PART_LEFT : PART_RIGHT];
    g_autofree char *alike = formula_alike(right, row, "ako_other");
    if (!alike || formula_mentions(left, column) || g_str_equal(index, row) ||
        g_str_equal(index, batch) || g_str_equal(index, column))
        return NULL;
    g_autofree char *lead = g_strdup_printf("\n  [&](long long %s, long long %s", row, batch);
    return g_strdup_printf(
        ", %d, ako_product_of(%s, long long %s) -> long long { return %s; },"
        "%s, long long %s) { return %s; },%s, long long %s, long long %s) { return %s; },"
        "\n  [&](long long %s, long long ako_other) { return %s; })",
        least_tiled_count(writer), lead, column, parts[PART_EXTENT], lead, index, left, lead,
        column, index, right, row, alike);
}

/* Tiles need blocks of eight warps. */
static void widen_for_tiles(const struct writer *writer, const char *count, json_t *geometry)
{
    json_t *block = json_object_get(geometry, "block"), *widened = json_array();
    for (size_t i = 0; i < 2; i++)
        json_array_append_new(
            widened, json_sprintf("%s >= %d ? %d : %s", count, least_tiled_count(writer),
                                  i ? 8 : 32, json_string_value(json_array_get(block, i)) ?: "1"));
    json_object_set_new(geometry, "block", widened);
}

/* Takes `geometry`. */
static void add_launch(struct writer *writer, const char *step, json_t *geometry)
{
    json_object_set_new(geometry, "kernel", json_sprintf("ako_maths::ako_step<%s>", step));
    json_object_set(geometry, "args", writer->args);
    json_array_append_new(writer->steps, geometry);
}

/* Adds a step that evaluates `formula` over the statement's indices and runs `store` on each. */
static void write_step(struct writer *writer, const struct statement *statement, bool sliced,
                       bool shared, const char *formula, const char *store)
{
    bool in_row = sliced && writer->by_rows;
    g_autofree char *step =
        in_row ? g_strdup(ROWS_STEP) : g_strdup_printf("%zu", json_array_size(writer->steps));
    g_autofree char *space = space_text(statement, sliced),
                    *count = count_text(writer, statement, sliced);
    /* A row's step is a lambda, for the loop over rows to call. */
    if (in_row) {
        g_string_append_printf(writer->row, "ako_row_%zu(); ", writer->body->len);
        g_string_append_printf(writer->body, "auto ako_row_%zu = [&] { ", writer->body->len);
    }
    shared &= !in_row || !(writer->emulated || reads_side_by_side(writer, statement));
    g_autofree char *contraction = shared && !in_row ? contraction_text(writer, statement) : NULL;
    g_autofree char *loop =
        contraction
            ? g_strdup("ako_contract")
            : g_strdup_printf("ako_each<%s, %d>", shared ? "ako_together" : "ako_alone", !in_row);
    g_string_append_printf(
        writer->body,
        "if constexpr (AKO_STEP == %s) if (%s) %s(%s%s,\n"
        "  [&](auto ako_team, const long long *ako_at) { return %s; },\n"
        "  [&](long long ako_flat, const long long *ako_at, auto ako_value) { %s; });%s\n",
        step, sliced ? "true" : "ako_slice == 0", loop, space, contraction ? contraction : "",
        formula, store, in_row ? " };" : "");
    if (in_row)
        return;
    json_t *geometry = step_geometry(writer, statement, count, shared);
    if (contraction)
        widen_for_tiles(writer, count, geometry);
    add_launch(writer, step, geometry);
}

static void write_rows_step(struct writer *writer)
{
    g_autofree char *blocks = row_blocks_text(writer);
    g_string_append_printf(writer->body,
                           "if constexpr (AKO_STEP == " ROWS_STEP ") for (ako_slice = blockIdx.x; "
                           "ako_slice < ako_slices; ako_slice += gridDim.x) { %s}\n",
                           writer->row->str);
    add_launch(writer, ROWS_STEP,
               json_pack("{s[s] s[ss]}", "grid", blocks, "block", writer->emulated ? "1" : "8",
                         writer->emulated ? "1" : "64"));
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
    g_string_append_printf(writer->body,
                           "auto ako_formula_%s = [&](auto ako_team%s) { return ako_widen(\n"
                           "#line %d \"%s\"\n%s); };\n#line 1 \"<ako>/reference\"\n",
                           name, declared, statement->line, path, expression);
    g_autofree char *read = g_strdup_printf("ako_formula_%s(ako_alone()%s)", name, names);
    if (is_kept(writer, index)) {
        bool sliced = is_independent(writer, statement);
        g_autofree char *kept = add_scratch(writer, "kept", statement, sliced),
                        *space = space_text(statement, sliced),
                        *formula = g_strdup_printf("ako_formula_%s(ako_team%s)", name, at),
                        *store = g_strdup_printf("ako_keep(%s, ako_flat, ako_value)", kept),
                        *computed = read;
        write_step(writer, statement, sliced, reduces(statement), formula, store);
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
    bool kept = is_kept(writer, index);
    g_autofree char *at = index_list(statement, NULL), *store = NULL;
    g_autofree char *formula = kept
                                   ? g_strdup_printf("ako_read_%s(%s)", name, without_comma(at, ""))
                                   : g_strdup_printf("ako_formula_%s(ako_team%s)", name, at);
    bool sliced = (writer->oracle || writer->by_rows) && statement->rank > 0;
    if (writer->oracle) {
        g_autofree char *expected = add_scratch(writer, "expected", statement, sliced);
        store = g_strdup_printf("ako_keep(%s, ako_flat, ako_expect(ako_value))", expected);
    } else {
        store = g_strdup_printf("ako_store(%d, ako_memory_%s, ako_offset_%s(%s), ako_value)",
                                writer->signature->tensors[statement->tensor].dtype, name, name,
                                without_comma(at, ""));
    }
    write_step(writer, statement, sliced, !kept && reduces(statement), formula, store);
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
        write_rows_step(writer);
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
    writer.by_rows = needs_rows(&writer);
    char *source = write_source(&writer, kind);
    return variant_of_source(
        writer.oracle ? "oracle" : "reference", source,
        json_pack("{so so}", "scratch", writer.scratch, "steps", writer.steps));
}

json_t *reference_params(enum reference_kind kind)
{
    return kind == REFERENCE_ORACLE ? json_pack("{si si}", "AKO_SLICE", 0, "AKO_SLICES", 1)
                                    : json_object();
}

/* An extent that is not one axis, such as a length read from a tensor, may run along any. */
struct reductions reference_reductions(const struct spec *spec)
{
    const struct signature *signature = spec->signatures[spec->dtypes[0]];
    struct reductions all = {.axes = spec->function ? ~0U : 0};
    for (guint i = 0; i < spec->statements->len; i++) {
        g_autoptr(GArray) found = formula_reductions(statement_at(spec, i)->expression);
        for (guint j = 0; j < found->len; j++) {
            struct formula_reduction *reduction =
                &g_array_index(found, struct formula_reduction, j);
            int axis = signature_axis(signature, reduction->extent);
            all.axes |= axis < 0 ? ~0U : 1U << axis;
            all.has_max |= !reduction->is_sum;
        }
    }
    return all;
}
