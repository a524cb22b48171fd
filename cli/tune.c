#include "cache/entry.h"
#include "cli/archived.h"
#include "report/report.h"
#include "report/words.h"
#include "tune/crew.h"
#include "tune/project.h"
#include "tune/rebuild.h"
#include <math.h>
#include <stdio.h>

struct tuning {
    run *run;
    double budget_s;
    gboolean retune;
    GStrv launchers;
    int workers;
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
        item->is_current = item->is_current && rebuild_binaries(self->tuner, self->agenda, item);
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

/* A reference in PyTorch is no kernel, so there is no safe decision to store. */
static bool note_no_winner(struct tuning *tuning, const struct agenda_item *item,
                           const json_t *entry, ako_error *err)
{
    run *self = tuning->run;
    const json_t *candidates = entry_get(run_add_result(self, entry), "candidates"), *shown = NULL;
    json_auto_t *unsafe = json_array();
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        shown = !shown || (entry_is_rejected(candidate) && !entry_is_rejected(shown)) ? candidate
                                                                                      : shown;
        if (agenda_rejects_former_winner(item, candidate))
            json_array_append(unsafe, item->key);
    }
    g_autofree char *shape = words_shape(entry), *verdicts = run_count_verdicts(entry);
    progress_end_case(&self->progress, g_strdup_printf("%s; none wins", verdicts));
    g_autofree char *name = words_candidate(shown);
    g_autofree char *why = shown
                               ? g_strdup_printf("'ako check' gives each reason; that of %s is: %s",
                                                 name, entry_text(shown, "reason"))
                               : g_strdup("Add a kernel under 'variants', or with --variant");
    error_set(&tuning->failure, AKO_CHECK_FAILED,
              "at %s no candidate passed, and a reference in PyTorch is no kernel to fall back on, "
              "so %s. %s",
              shape,
              json_array_size(unsafe) ? "the former decision is removed" : "nothing is stored",
              why);
    return !json_array_size(unsafe) || cache_update(self->cache, NULL, unsafe, err);
}

/* `entry` is NULL if tuning failed with err. Returns whether the other cases can go on. */
static bool store_outcome(struct tuning *tuning, const struct agenda_item *item, json_t *entry,
                          ako_error *err)
{
    run *self = tuning->run;
    if (entry)
        agenda_note_paths(item, self->cache, entry);
    if (entry && !entry_get(entry, "winner"))
        return note_no_winner(tuning, item, entry, err);
    if (!entry || !cache_put(self->cache, entry, err)) {
        error_set(&tuning->failure, err->status, "not every shape was tuned: %s", err->message);
        return run_add_error(self, item, err);
    }
    g_autofree char *verdicts = run_count_verdicts(entry),
                    *winner = words_candidate(entry_winner(entry));
    progress_end_case(&self->progress, g_strdup_printf("%s; %s wins", verdicts, winner));
    if (!run_tried_a_variant(entry))
        run_print_skipped(entry, stderr);
    note_entry(tuning, item, json_deep_copy(cache_find(self->cache, item->key)), false);
    return true;
}

static bool tune_item(struct tuning *tuning, struct agenda_item *item, ako_error *err)
{
    run_begin_case(tuning->run, item);
    item->tuned.budget_s = case_budget_s(tuning);
    json_auto_t *entry = tune_case(tuning->run->tuner, &item->tuned, err);
    return store_outcome(tuning, item, entry, err);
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

/* Each model of device has all the cases, under keys of its own. */
static bool enlist_model(struct tuning *tuning, crew *workers, struct agenda *agenda,
                         const struct crew_event *event, ako_error *err)
{
    run *self = tuning->run;
    if (!run_add_cases(self, agenda, event->device->emulated, err) ||
        !agenda_consult(agenda, self->cache, event->device, event->compiler, &self->options, err))
        return false;
    g_autoptr(GPtrArray) queued = g_ptr_array_new();
    int due = 0;
    for (guint i = 0; i < agenda->items->len; i++) {
        struct agenda_item *item = agenda->items->pdata[i];
        item->is_current = !needs_tuning(tuning, item);
        due += !item->is_current;
        if (!item->is_current || rebuild_is_needed(item->stored))
            g_ptr_array_add(queued, item);
        else
            note_entry(tuning, item, json_incref(item->stored), true);
    }
    for (guint i = 0; i < queued->len; i++) {
        struct agenda_item *item = queued->pdata[i];
        double turns =
            ceil((double)(item->is_current ? (int)queued->len : due) / crew_size(workers));
        item->tuned.budget_s = tuning->budget_s / turns;
        crew_add(workers, event->device->name, item);
    }
    self->progress.total += due;
    return !due || cache_check_writable(self->cache, err);
}

static bool finish_case(struct tuning *tuning, const struct crew_event *event, ako_error *err)
{
    json_auto_t *entry = event->entry;
    if (json_is_null(entry)) {
        note_entry(tuning, event->item, json_incref(event->item->stored), true);
        return true;
    }
    tuning->run->progress.total += event->item->is_current; /* it had to be tuned after all */
    run_begin_case(tuning->run, event->item);
    tuning->run->progress.case_start_us = event->start_us;
    *err = event->err;
    /* A case that keeps losing its workers does not stop the others. */
    return store_outcome(tuning, event->item, entry, err) ||
           (!entry && err->status == AKO_UNAVAILABLE);
}

static bool tune_with_crew(struct tuning *tuning, ako_error *err)
{
    g_autoptr(GPtrArray) agendas = g_ptr_array_new_with_free_func((GDestroyNotify)agenda_free);
    g_autoptr(crew) workers =
        crew_start(&tuning->run->options, tuning->launchers, tuning->workers, err);
    progress_start(&tuning->run->progress, 0);
    for (bool goes_on = workers != NULL; goes_on;) {
        struct crew_event event = crew_next(workers);
        if (event.kind == CREW_END) {
            *err = event.err;
            return err->status == AKO_OK;
        }
        if (event.kind == CREW_NOTICE) {
            fprintf(stderr, "ako: %s\n", event.err.message);
        } else if (event.kind == CREW_MODEL) {
            g_ptr_array_add(agendas, agenda_new());
            goes_on = enlist_model(tuning, workers, agendas->pdata[agendas->len - 1], &event, err);
        } else {
            goes_on = finish_case(tuning, &event, err);
        }
    }
    return false;
}

static bool tune(struct tuning *tuning, ako_error *err)
{
    run *self = tuning->run;
    if (!tuning->launchers && tuning->workers == 1 && !strchr(self->options.device, ','))
        return run_open(self, err) && prepare(tuning, err) && tune_all(tuning, err);
    bool finished = run_load(self, err) && tune_with_crew(tuning, err);
    entry_sort(tuning->entries);
    entry_sort(self->results);
    return finished;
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
    g_auto(GStrv) launchers = NULL;
    g_autofree char *archive_path = NULL;
    gboolean archived = false;
    json_auto_t *entries = json_array();
    struct tuning tuning = {.run = &self, .entries = entries, .workers = 1};
    const GOptionEntry flags[] = {
        {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &tuning.budget_s,
         "Search for about this long in all, instead of trying every candidate", "SECONDS"},
        {"retune", 0, 0, G_OPTION_ARG_NONE, &tuning.retune, "Tune even what the cache already has",
         NULL},
        {"launcher", 0, 0, G_OPTION_ARG_STRING_ARRAY, &launchers,
         "Start workers with this, such as 'srun --gpus=1' or 'ssh HOST' (repeatable)", "COMMAND"},
        {"workers", 0, 0, G_OPTION_ARG_INT, &tuning.workers,
         "Workers for each launcher and each device of --device cuda:0,cuda:1 (default: 1)", "N"},
        {"archived", 0, 0, G_OPTION_ARG_NONE, &archived,
         "Let the best variants of the op's campaigns compete too", NULL},
        {"archive", 0, 0, G_OPTION_ARG_FILENAME, &archive_path, "The same, from this archive",
         "DIR"},
        {0},
    };
    ako_error err = {0};
    if (!run_parse(&self, argc, argv,
                   "Compiles, validates and times an op's candidates, and stores the fastest for "
                   "each shape.\nWith no op, does so for what " PROJECT_FILE " lists.",
                   flags, &err))
        return cli_fail(&err);
    if (!(tuning.budget_s >= 0 && tuning.budget_s < 1e9)) {
        error_set(&err, AKO_BAD_INPUT, "--budget takes a number of seconds above 0");
        return cli_fail(&err);
    }
    if ((archived || archive_path) && !archived_add_variants(&self, archive_path, &err))
        return cli_fail(&err);
    tuning.launchers = launchers;
    bool finished = tune(&tuning, &err) && (self.op || project_drop_superseded(self.cache, &err));
    if (json_array_size(self.results))
        show(&tuning);
    if (!finished)
        return cli_fail(&err);
    return tuning.failure.status ? cli_fail(&tuning.failure) : 0;
}
