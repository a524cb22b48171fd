/* One-token changes to a variant's source. */
#pragma once
#include <glib.h>

struct mutant {
    char *line;   /* the changed one, with the change shown as [old -> new] */
    char *source; /* a whole variant that needs none of its own headers */
};

/* The variant unchanged, then all its mutants in an order drawn from `seed`. Adding or removing a
 * line leaves the order of the other lines' mutants as it was. */
GPtrArray *mutation_list(const char *variant_path, int seed);
