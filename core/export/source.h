/* Writing C: what source.c and source_plan.c share. */
#pragma once
#include "runtime/catalog.h"
#include <glib.h>

struct source {
    const char *prefix;
    bool chained;
    GString *header, *code;
    GPtrArray *files;   /* the binaries' paths, each once */
    GString *functions; /* the rows of the table of kernels */
    int function_count;
    GPtrArray *plans; /* the text of each plan written so far; its place is its number */
};

/* Appends C that gives the expression's value for `struct call *c`, and marks c on a fault. */
void source_expr(GString *out, const struct expr *expr, const int64_t *params);
/* Writes the function `plan_N` for a catalog's entry, unless an equal one is there, and sets N. */
bool source_plan(struct source *source, const struct signature *signature, const json_t *entry,
                 unsigned *number, ako_error *err);
/* Appends a C string literal. */
void source_string(GString *out, const char *text);
