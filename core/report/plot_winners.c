/* The grid of shapes: one axis runs across, and what remains of each shape names its row. */
#include "cache/entry.h"
#include "report/markup.h"
#include "report/plot.h"
#include "report/words.h"

enum { MAX_COLUMNS = 32 };
static const double page_width = 1060, letter_width = 6.8, heading_height = 20;

struct grid {
    const char *axis;       /* NULL if there is one column */
    json_t *columns, *rows; /* {label: place} */
    double left, cell_width, cell_height;
};

static char *column_label(const json_t *entry, const char *axis)
{
    const json_t *value = axis ? json_object_get(entry_get(entry, "shape"), axis) : NULL;
    if (json_is_integer(value))
        return g_strdup_printf("%lld", json_integer_value(value));
    return g_strdup(json_is_string(value) ? json_string_value(value) : "");
}

static char *row_label(const json_t *entry, const char *axis)
{
    json_auto_t *rest = json_pack("{s:o*}", "shape", json_copy(entry_get(entry, "shape")));
    if (axis)
        json_object_del(entry_get(rest, "shape"), axis);
    return words_shape(rest);
}

static int natural(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static json_t *places(const json_t *entries, const char *axis,
                      char *(*label)(const json_t *, const char *))
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(entries); i++)
        g_ptr_array_add(labels, label(json_array_get(entries, i), axis));
    g_ptr_array_sort(labels, natural);
    json_t *found = json_object();
    for (unsigned i = 0; i < labels->len; i++)
        if (!json_object_get(found, labels->pdata[i]))
            json_object_set_new(found, labels->pdata[i],
                                json_real((double)json_object_size(found)));
    return found;
}

/* The axis with the most values that still fit. */
static const char *axis_across(const json_t *entries)
{
    const char *best = NULL, *axis;
    size_t most = 0;
    json_t *value;
    json_object_foreach(entry_get(json_array_get(entries, 0), "shape"), axis, value)
    {
        json_auto_t *columns = places(entries, axis, column_label);
        if (!json_is_boolean(value) && json_object_size(columns) > most &&
            json_object_size(columns) <= MAX_COLUMNS) {
            most = json_object_size(columns);
            best = axis;
        }
    }
    return best;
}

static double text_width(const char *text)
{
    return letter_width * (double)g_utf8_strlen(text, -1);
}

static double widest(json_t *labels)
{
    double most = 0;
    const char *label;
    json_t *place;
    json_object_foreach(labels, label, place)
    {
        most = MAX(most, text_width(label));
    }
    return most;
}

static double column_x(const struct grid *grid, const char *label)
{
    return grid->left + grid->cell_width * json_number_value(json_object_get(grid->columns, label));
}

static double row_y(const struct grid *grid, const char *label)
{
    return heading_height +
           grid->cell_height * json_number_value(json_object_get(grid->rows, label));
}

static void draw_labels(GString *out, const struct grid *grid)
{
    const char *label;
    json_t *place;
    markup_add(out, "label", "ssffs", "strong", "end", grid->left - 8, 13.0,
               grid->axis ? grid->axis : "");
    json_object_foreach(grid->columns, label, place)
    {
        markup_add(out, "label", "ssffs", "", "middle",
                   column_x(grid, label) + grid->cell_width / 2, 13.0, label);
    }
    json_object_foreach(grid->rows, label, place)
    {
        markup_add(out, "label", "ssffs", "", "end", grid->left - 8,
                   row_y(grid, label) + grid->cell_height / 2 + 3, label);
    }
}

/* The variant's name and the time, as far as each fits. */
static void draw_cell(GString *out, const struct grid *grid, const json_t *entry, int colour)
{
    g_autofree char *column = column_label(entry, grid->axis), *row = row_label(entry, grid->axis);
    g_autofree char *tooltip = plot_tooltip(entry);
    g_autofree char *time = words_time(entry_time_us(entry_winner(entry)));
    g_autofree char *whole = words_candidate(entry_get(entry, "winner"));
    const char *variant =
        text_width(whole) < grid->cell_width ? whole : entry_text(entry, "winner.variant");
    double x = column_x(grid, column), y = row_y(grid, row), middle = x + grid->cell_width / 2 - 1;
    bool is_named = grid->cell_height > 30 && text_width(variant) < grid->cell_width;
    markup_add(out, "map-cell", "isffff", colour, tooltip, x, y, grid->cell_width - 2,
               grid->cell_height - 2);
    if (is_named)
        markup_add(out, "label", "ssffs", "strong", "middle", middle, y + 14, variant);
    if (text_width(time) < grid->cell_width)
        markup_add(out, "label", "ssffs", "strong", "middle", middle,
                   y + (is_named ? 28 : grid->cell_height / 2 + 3), time);
    markup_add(out, "map-cell-end", "");
}

void plot_winners(GString *out, const json_t *entries, const json_t *colours)
{
    const char *axis = axis_across(entries);
    json_auto_t *columns = places(entries, axis, column_label);
    json_auto_t *rows = places(entries, axis, row_label);
    double count = (double)json_object_size(columns);
    struct grid grid = {axis, columns,
                        rows, MAX(widest(rows), text_width(axis ? axis : "")) + 12,
                        0,    json_object_size(rows) > 12 ? 18 : 36};
    grid.cell_width = MAX(MIN((page_width - grid.left) / count, 340), widest(columns) + 4);
    markup_add(out, "map", "ff", grid.left + count * grid.cell_width,
               heading_height + (double)json_object_size(rows) * grid.cell_height);
    draw_labels(out, &grid);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        draw_cell(out, &grid, entry, plot_colour(colours, entry_get(entry, "winner")));
    }
    markup_add(out, "plot-end", "");
}
