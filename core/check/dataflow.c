/* Which statements read which, and so what is kept, sliced and reduced. */
#include "check/formula.h"
#include "check/writer.h"

const struct statement *statement_at(const struct spec *spec, guint index)
{
    return g_ptr_array_index(spec->statements, index);
}

bool statement_reduces(const struct statement *statement)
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
        if (reader->rank >= statement->rank && statement_reduces(reader) &&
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

/* The indices that a statement has where it reads `name`: its own, and its reductions'. */
static int indices_around(const struct statement *reader, const char *name)
{
    g_autoptr(GArray) found = formula_reductions(reader->expression);
    int count = reader->rank;
    for (guint i = 0; i < found->len; i++)
        count += formula_mentions(g_array_index(found, struct formula_reduction, i).term, name);
    return count;
}

bool writer_is_continued(const struct writer *writer, guint index)
{
    const struct statement *statement = statement_at(writer->spec, index);
    int readers = 0;
    for (guint later = index + 1; later < writer->spec->statements->len; later++) {
        const struct statement *reader = statement_at(writer->spec, later);
        if (!formula_mentions(reader->expression, statement->name))
            continue;
        if (indices_around(reader, statement->name) > statement->rank)
            return false;
        readers++;
    }
    return writer->oracle && statement->tensor < 0 && readers == 1;
}

bool writer_is_kept(const struct writer *writer, guint index)
{
    const struct statement *statement = statement_at(writer->spec, index);
    bool is_read = is_read_later(writer->spec, index);
    if (writer->oracle)
        return (is_read && statement_reduces(statement)) || is_contracted(writer->spec, index) ||
               (formula_is_costly(statement->expression) && is_read_often(writer->spec, index));
    return is_read ||
           (statement->tensor >= 0 && writer->signature->tensors[statement->tensor].alias >= 0);
}

bool writer_is_independent(const struct writer *writer, const struct statement *statement)
{
    int axis = writer->spec->independent;
    return (writer->oracle || writer->by_rows) && axis >= 0 && statement->rank > 0 &&
           g_str_equal(statement->extents[0], writer->signature->axes[axis].name);
}

const char *writer_rows_axis(const struct writer *writer)
{
    return writer->signature->axes[writer->spec->independent].name;
}

bool writer_needs_rows(const struct writer *writer)
{
    if (writer->oracle || writer->spec->independent < 0)
        return false;
    bool is_square = false;
    for (guint i = 0; i < writer->spec->statements->len; i++) {
        const struct statement *statement = statement_at(writer->spec, i);
        if (statement->tensor >= 0 && writer->signature->tensors[statement->tensor].alias >= 0)
            return false;
        for (int d = 1; statement->tensor < 0 && d < statement->rank; d++)
            is_square |= g_str_equal(statement->extents[0], writer_rows_axis(writer)) &&
                         formula_mentions(statement->extents[d], writer_rows_axis(writer));
    }
    return is_square;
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
