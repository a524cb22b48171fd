/* The launches of a generated reference: their loops, scratch and geometry. */
#include "check/formula.h"

#include "check/writer.h"

static char *row_blocks_text(const struct writer *writer)
{
    return g_strdup_printf("min(%s, 2 * sm_count)", writer_rows_axis(writer));
}

void writer_add_parameter(struct writer *writer, const char *argument, const char *format, ...)
{
    g_string_append(writer->parameters, writer->parameters->len ? ", " : "");
    va_list values;
    va_start(values, format);
    g_string_append_vprintf(writer->parameters, format, values);
    va_end(values);
    json_array_append_new(writer->args, json_string(argument));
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

char *writer_space_text(const struct statement *statement, bool sliced)
{
    GString *space = g_string_new("");
    g_string_printf(space, "ako_space<%d>{{%s", MAX(statement->rank, 1),
                    statement->rank ? "" : "1");
    for (int i = 0; i < statement->rank; i++)
        g_string_append_printf(space, "%s(long long)(%s)", i ? ", " : "", statement->extents[i]);
    g_string_append_printf(space, "}, %s}", sliced ? "ako_slice, ako_slices" : "0, 1");
    return g_string_free(space, false);
}

char *writer_add_scratch(struct writer *writer, const char *purpose,
                         const struct statement *statement, bool sliced, size_t element_bytes)
{
    char *name = g_strdup_printf("ako_%s_%s", purpose, statement->name);
    g_autofree char *count = count_text(writer, statement, sliced);

    if (sliced && writer->by_rows) {
        g_autofree char *blocks = row_blocks_text(writer), *row = count;
        g_string_append_printf(writer->body, "%s = (long long *)%s + blockIdx.x * (%s);\n", name,
                               name, row);
        count = g_strdup_printf("%s * %s", row, blocks);
    }
    json_array_append_new(writer->scratch,
                          json_pack("{ss so}", "name", name, "bytes",
                                    json_sprintf("%s * %zu", count, element_bytes)));
    writer_add_parameter(writer, name, "void *%s", name);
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

void writer_add_step(struct writer *writer, const struct statement *statement, bool sliced,
                     bool shared, const char *formula, const char *store)
{
    bool in_row = sliced && writer->by_rows;
    g_autofree char *step =
        in_row ? g_strdup(ROWS_STEP) : g_strdup_printf("%zu", json_array_size(writer->steps));
    g_autofree char *space = writer_space_text(statement, sliced),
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

void writer_add_rows_step(struct writer *writer)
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
