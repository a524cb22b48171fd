#include "cache/entry.h"
#include "cli/run.h"
#include "report/report.h"
#include "report/words.h"
#include <stdio.h>

struct tuning {
    run *run;
    double budget_s;
    gboolean retune;
    json_t *entries;   /* of all cases, tuned now or earlier */
    ako_error failure; /* the gravest that did not stop the run */
};

static bool needs_tuning(const struct tuning *tuning, const struct agenda_item *item)
{
    return tuning->retune || !item->is_current;
}

/* Counts the cases to tune, and starts compiling them all. */
static bool prepare(struct tuning *tuning, ako_error *err)
{
    run *self = tuning->run;
    if (!agenda_consult(self->agenda, self->cache, tuner_device(self->tuner),
                        tuner_compiler_version(self->tuner), &self->options, err))
        return false;
    int count = 0;
    for (guint i = 0; i < self->agenda->items->len; i++) {
        struct agenda_item *item = self->agenda->items->pdata[i];
        item->tuned.budget_s = tuning->budget_s;
        if (!needs_tuning(tuning, item))
            continue;
        if ((count++ == 0 && !cache_check_writable(self->cache, err)) ||
            !tuner_prepare(self->tuner, &item->tuned, err))
            return false;
    }
    progress_start(&self->progress, count);
    return true;
}

/* Takes `entry`. */
static void note_entry(struct tuning *tuning, const struct agenda_item *item, json_t *entry,
                       bool is_cached)
{
    json_array_append_new(tuning->entries, entry);
    json_object_set_new(run_add_result(tuning->run, entry), "cached", json_boolean(is_cached));
    const char *failure = agenda_failure(item, entry);
    g_autofree char *shape = words_shape(entry);
    if (failure && !tuning->failure.status)
        error_set(&tuning->failure, AKO_CHECK_FAILED,
                  "at %s %s. A safe decision is stored; 'ako explain %s' has the reasons", shape,
                  failure, entry_text(entry, "id"));
}

/* Each case gets an equal share of what is left of the budget. */
static double case_budget_s(const struct tuning *tuning)
{
    const struct progress *progress = &tuning->run->progress;
    double left_s = tuning->budget_s - (double)(g_get_monotonic_time() - progress->start_us) / 1e6;
    return tuning->budget_s > 0 ? MAX(left_s / (progress->total - progress->done), 1e-3) : 0;
}

static bool tune_item(struct tuning *tuning, struct agenda_item *item, ako_error *err)
{
    run *self = tuning->run;
    run_begin_case(self, item);
    item->tuned.budget_s = case_budget_s(tuning);
    json_auto_t *entry = tune_case(self->tuner, &item->tuned, err);
    if (entry)
        agenda_note_paths(item, self->cache, entry);
    if (!entry || !cache_put(self->cache, entry, err)) {
        error_set(&tuning->failure, err->status, "not every shape was tuned: %s", err->message);
        return run_add_error(self, item, err);
    }
    g_autofree char *verdicts = run_count_verdicts(entry),
                    *winner = words_candidate(entry_winner(entry));
    progress_end_case(&self->progress, g_strdup_printf("%s; %s wins", verdicts, winner));
    note_entry(tuning, item, json_deep_copy(cache_find(self->cache, item->key)), false);
    return true;
}

static bool tune_all(struct tuning *tuning, ako_error *err)
{
    GPtrArray *items = tuning->run->agenda->items;
    for (guint i = 0; i < items->len; i++) {
        struct agenda_item *item = items->pdata[i];
        if (!needs_tuning(tuning, item))
            note_entry(tuning, item, json_incref(item->stored), true);
        else if (!tune_item(tuning, item, err))
            return false;
    }
    return true;
}

/* A report that cannot be written is worth a line, but the decisions stand. */
static void show(const struct tuning *tuning)
{
    const run *self = tuning->run;
    size_t count = json_array_size(tuning->entries);
    ako_error err = {0};
    g_autofree char *text = report_table(tuning->entries),
                    *report = count ? report_write_markdown(self->cache, &err) : NULL;
    if (self->json)
        run_print_json(self);
    else if (count)
        fputs(text, stdout);
    fflush(stdout);
    if (count)
        fprintf(stderr, "%d tuned, %zu already in %s\n%s%s\n",
                self->progress.done - (int)(json_array_size(self->results) - count),
                json_array_size(self->results) - self->progress.done, cache_path(self->cache),
                report ? "Report: " : "No report: ", report ? report : err.message);
}

int command_tune(int argc, char **argv)
{
    g_auto(run) self = {0};
    json_auto_t *entries = json_array();
    struct tuning tuning = {.run = &self, .entries = entries};
    const GOptionEntry flags[] = {
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &tuning.budget_s,
         "Search for about this long in all, instead of trying every candidate", "SECONDS"},
        {"retune", 0, 0, G_OPTION_ARG_NONE, &tuning.retune, "Tune even what the cache already has",
         NULL},
        {0},
    };
    ako_error err = {0};
    if (!run_parse(&self, argc, argv,
                   "Compiles, validates and times an op's candidates, and stores the fastest for "
                   "each shape.",
                   flags, &err))
        return cli_fail(&err);
    if (!(tuning.budget_s >= 0 && tuning.budget_s < 1e9)) {
        error_set(&err, AKO_BAD_INPUT, "--budget takes a number of seconds above 0");
        return cli_fail(&err);
    }
    if (!run_open(&self, &err) || !prepare(&tuning, &err))
        return cli_fail(&err);
    bool finished = tune_all(&tuning, &err);
    show(&tuning);
    if (!finished)
        return cli_fail(&err);
    return tuning.failure.status ? cli_fail(&tuning.failure) : 0;
}
