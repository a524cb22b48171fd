/* What the commands that run kernels share: their flags, their cases and their results. */
#pragma once
#include "cli/cli.h"
#include "cli/progress.h"
#include "tune/agenda.h"
#include <stdio.h>

typedef struct run {
    /* A command may set these before run_parse. */
    const char *usage;          /* in place of "[OP]"; a second word is taken as `operand` */
    const char *const *without; /* shared flags that it has no use for */
    const char *operand;
    GStrv dtypes, shapes, shape_sets, variant_paths, input_paths;
    char *device, *timing, *cache_path, *seed;
    gboolean json, deterministic;
    const char *op; /* NULL if none was given */
    struct tune_options options;
    struct agenda *agenda;
    struct cache *cache;
    struct tuner *tuner;
    struct progress progress;
    json_t *results;
} run;

/* Parses `OP`, the shared flags and `own` (may be NULL). `self` starts zeroed. */
bool run_parse(run *self, int argc, char **argv, const char *summary, const GOptionEntry *own,
               ako_error *err);
/* Adds the cases that the op and flags name, or with no op those of ako.yaml. */
bool run_add_cases(const run *self, struct agenda *agenda, bool emulated, ako_error *err);
/* Fills the run's own agenda and opens the cache. run_open then opens the device too. */
bool run_load(run *self, ako_error *err);
bool run_open(run *self, ako_error *err);
void run_clear(run *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run, run_clear)

void run_begin_case(run *self, const struct agenda_item *item);
/* Adds an entry or a check's result as --json shows it, and returns that, borrowed. */
json_t *run_add_result(run *self, const json_t *entry);
/* Notes a case that could not be run. Returns whether the others can go on. */
bool run_add_error(run *self, const struct agenda_item *item, const ako_error *err);
/* "12 ok, 1 wrong, 3 skipped", without the reference. The caller g_frees it. */
char *run_count_verdicts(const json_t *entry);
/* Whether a candidate other than the reference was built and judged. */
bool run_tried_a_variant(const json_t *entry);
/* Prints a line for each variant of which every candidate was skipped, with the first one's reason. */
void run_print_skipped(const json_t *entry, FILE *stream);
void run_print_json(const run *self);
