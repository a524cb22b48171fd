/* Entries and results as text for people. Each result is the caller's to g_free. */
#pragma once
#include "cache/cache.h"

/* The table that ends a tune, for an array of entries. */
char *report_table(const json_t *entries);
/* `ako check ...`, quoted for a shell, which shows a candidate's rejection again from the current
 * folder: --dtype, --shape, --variant or --only, --device, --timing and --seed. `entry` may be a
 * result of `check`, which has a key, a shape, candidates and an origin, but no winner. */
char *report_replay_command(const struct cache *cache, const json_t *entry,
                            const json_t *candidate);
/* Writes the Markdown report of the whole cache beside it, as NAME.md, unless it is the same. */
char *report_write_markdown(const struct cache *cache, ako_error *err);
