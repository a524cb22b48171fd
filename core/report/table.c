#include "report/table.h"
#include "report/markup.h"

enum { MAX_COLUMNS = 16 };

struct table {
    unsigned width;
    bool leans_right[MAX_COLUMNS];
    GPtrArray *cells; /* the headings first */
};

table *table_new(const char *headings)
{
    g_auto(GStrv) names = g_strsplit(headings, "|", MAX_COLUMNS);
    table *self = g_new0(table, 1);
    self->cells = g_ptr_array_new_with_free_func(g_free);
    for (char **name = names; *name; name++) {
        self->leans_right[self->width++] = **name == '>';
        table_add(self, *name + (**name == '>'));
    }
    return self;
}

void table_free(table *self)
{
    g_ptr_array_unref(self->cells);
    g_free(self);
}

void table_add(table *self, const char *text)
{
    GString *cell = g_string_new(NULL);
    text_append_plain(cell, text);
    g_ptr_array_add(self->cells, g_strdelimit(g_string_free(cell, false), "\n\t", ' '));
}

void table_take(table *self, char *text)
{
    table_add(self, text);
    g_free(text);
}

bool table_is_empty(const table *self)
{
    return self->cells->len == self->width;
}

static void end_line(GString *out)
{
    while (out->len && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

static void append_text_row(const table *self, GString *out, char **cells, const int *widths,
                            bool folds)
{
    for (unsigned i = 0; i < self->width; i++) {
        int padding = widths[i] - (int)g_utf8_strlen(cells[i], -1);
        if (folds && self->leans_right[i]) {
            end_line(out);
            g_string_append(out, "  ");
            folds = false;
        }
        if (self->leans_right[i])
            g_string_append_printf(out, "%*s%s  ", padding, "", cells[i]);
        else
            g_string_append_printf(out, "%s%*s  ", cells[i], padding, "");
    }
    end_line(out);
}

void table_append_text(const table *self, GString *out, int columns)
{
    char **cells = (char **)self->cells->pdata;
    int widths[MAX_COLUMNS] = {0}, total = -2;
    for (unsigned i = 0; i < self->cells->len; i++)
        widths[i % self->width] = MAX(widths[i % self->width], (int)g_utf8_strlen(cells[i], -1));
    for (unsigned i = 0; i < self->width; i++)
        total += widths[i] + 2;
    for (unsigned i = 0; i < self->cells->len; i += self->width)
        append_text_row(self, out, cells + i, widths, total > columns);
}

void table_append_markdown(const table *self, GString *out)
{
    for (unsigned i = 0; i < self->cells->len; i++) {
        g_string_append(out, "| ");
        text_append_markdown(out, self->cells->pdata[i]);
        g_string_append(out, (i + 1) % self->width ? " " : " |\n");
        if (i + 1 != self->width)
            continue;
        for (unsigned column = 0; column < self->width; column++)
            g_string_append(out, self->leans_right[column] ? "|--:" : "|---");
        g_string_append(out, "|\n");
    }
}

void table_append_html(const table *self, GString *out)
{
    markup_add(out, "table", "");
    for (unsigned i = 0; i < self->cells->len; i++) {
        if (i % self->width == 0)
            markup_add(out, "row", "");
        markup_add(out, i < self->width ? "heading" : "cell", "ss",
                   self->leans_right[i % self->width] ? "right" : "left", self->cells->pdata[i]);
    }
    markup_add(out, "table-end", "");
}

void text_append_plain(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        bool is_control = g_unichar_iscntrl(letter) && letter != '\n' && letter != '\t';
        g_string_append_unichar(out, is_control ? ' ' : letter);
    }
}

void text_append_markdown(GString *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        /* An underscore inside a word is no markup; "://" and "www." would start a link. */
        bool in_word = at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalnum(at[1]);
        bool starts_link = g_str_has_prefix(at, "://") ||
                           (*at == '.' && at >= text + 3 && !g_ascii_strncasecmp(at - 3, "www", 3));
        if (strchr("\\`*[]<>|&~#$@", *at) || (*at == '_' && !in_word) || starts_link)
            g_string_append_c(out, '\\');
        g_string_append_c(out, g_ascii_iscntrl(*at) ? ' ' : *at);
    }
}

void text_append_code_block(GString *out, const char *text)
{
    g_autoptr(GString) fence = g_string_new("```");
    while (strstr(text, fence->str))
        g_string_append_c(fence, '`');
    g_string_append_printf(out, "%stext\n", fence->str);
    text_append_plain(out, text);
    g_string_append_printf(out, "%s%s\n", g_str_has_suffix(text, "\n") ? "" : "\n", fence->str);
}
