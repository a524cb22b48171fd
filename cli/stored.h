/* What the commands that read a cache share: `[OP|ID]`, and the flags that choose entries. */
#pragma once
#include "cache/filter.h"
#include "cache/survey.h"
#include "cli/cli.h"

typedef struct stored {
    char *path;
    struct filter filter;
    gboolean json;
    struct cache *cache;
    survey *specs;
    json_t *entries; /* those that pass the filter */
} stored;

/* Parses the shared flags and `own` (may be NULL), and opens the cache. `self` starts zeroed. */
bool stored_open(stored *self, int argc, char **argv, const char *summary, const GOptionEntry *own,
                 ako_error *err);
/* Fails, naming the cache, if no entry passed. */
bool stored_check_any(const stored *self, ako_error *err);
void stored_clear(stored *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stored, stored_clear)

/* Prints {"results": entries}, each with "op", "dtype", "standing" and "why" added, and each
 * rejected candidate with "replay". */
void stored_print_json(const stored *self, const json_t *entries);
