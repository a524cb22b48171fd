/* A table of text, which a terminal, Markdown and HTML each show in their own way. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct table table;

/* `headings` is separated by '|'. One that starts with '>' makes its column lean right. */
table *table_new(const char *headings);
void table_free(table *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, table_free)

/* Each fills the next cell, row by row. table_take frees `text`. */
void table_add(table *self, const char *text);
void table_take(table *self, char *text);
bool table_is_empty(const table *self);

/* Rows that are wider than `columns` break before the first column that leans right. */
void table_append_text(const table *self, GString *out, int columns);
void table_append_markdown(const table *self, GString *out);
void table_append_html(const table *self, GString *out);

/* Appends `text` so that it stays text: with no control characters but line breaks and tabs, or as
 * one line in which Markdown sees no markup. */
void text_append_plain(GString *out, const char *text);
void text_append_markdown(GString *out, const char *text);
/* Appends `text` as a Markdown code block, which nothing in it can close. */
void text_append_code_block(GString *out, const char *text);
