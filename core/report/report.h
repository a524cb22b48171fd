/* Entries and results as text for people. Each result is the caller's to g_free. */
#pragma once
#include "cache/cache.h"
#include "report/table.h"

/* The table that ends a tune, for an array of entries. */
char *report_table(const json_t *entries);
/* `ako check ...`, quoted for a shell, which shows a candidate's rejection again from the current
 * folder: --dtype, --shape, --variant or --only, --device, --timing and --seed. `entry` may be a
 * result of `check`, which has a key, a shape, candidates and an origin, but no winner. */
char *report_replay_command(const struct cache *cache, const json_t *entry,
                            const json_t *candidate);
/* Writes the Markdown report of the whole cache beside it, as NAME.md, unless it is the same.
 * Returns its path, or NULL with err set. */
char *report_write_markdown(const struct cache *cache, ako_error *err);

/* Everything known of one decision: ranking, margins, errors and rejections. */
char *report_explain(const struct cache *cache, const json_t *entry);
/* Why a candidate was rejected, in lines: the reason, the input, and the element with its values. */
char *report_rejection(const json_t *candidate);
char *report_markdown(const json_t *entries);
/* The cache's path with `extension`, such as ".md", in place of ".json". */
char *report_path(const struct cache *cache, const char *extension);
/* Fails if something other than a report is at `path`, which the user did not name. */
bool report_may_replace(const char *path, ako_error *err);
/* Entries by op, dtype, timing and device, in order of first appearance: {words_group: [entry]}. */
json_t *report_groups(const json_t *entries);
/* The rejected candidates: {"variant: verdict": [{"entry", "candidate"}]}. */
json_t *report_rejections(const json_t *entries);
/* One row for each entry. The caller owns it. */
table *report_winners(const json_t *entries);
/* One page with plots, which needs no other file and runs no script. */
char *report_html(const json_t *entries);
/* The width that tables should fit: the terminal's, or no limit if stdout is not one. */
int report_columns(void);
