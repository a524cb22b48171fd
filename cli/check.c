#include "cache/entry.h"
#include "cli/run.h"
#include "report/report.h"
#include "report/words.h"
#include <stdio.h>

static void print_rejection(const json_t *candidate)
{
    g_autofree char *name = words_candidate(candidate), *why = report_rejection(candidate);
    g_autoptr(GString) lines = g_string_new("");
    text_append_plain(lines, why);
    g_string_replace(lines, "\n", "\n    ", 0);
    printf("  %s %s: %sreplay: %s\n", entry_text(candidate, "verdict"), name, lines->str,
           entry_text(candidate, "replay"));
}

static void print_result(const json_t *result)
{
    g_autofree char *shape = words_shape(result), *verdicts = run_count_verdicts(result);
    const json_t *candidates = entry_get(result, "candidates"), *worst = NULL;
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        if (entry_time_us(candidate) > 0 &&
            entry_number(candidate, "error_share") >= entry_number(worst, "error_share"))
            worst = candidate;
    }
    g_autofree char *error = worst ? words_error(worst) : NULL;
    bool all_skipped =
        !run_tried_a_variant(result) && json_array_size(candidates) > !!entry_reference(result);
    printf("%s %s %s: %s%s%s%s%s\n", entry_text(result, "op"), entry_text(result, "dtype"), shape,
           verdicts, all_skipped ? "; no variant was checked" : "", error ? "; largest error " : "",
           error ? error : "", error ? " of budget" : "");
    run_print_skipped(result, stdout);
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (entry_is_rejected(json_array_get(candidates, i)))
            print_rejection(json_array_get(candidates, i));
}

/* Returns false if the run must stop. */
static bool check_item(run *self, const struct agenda_item *item, ako_error *failure,
                       ako_error *err)
{
    run_begin_case(self, item);
    json_auto_t *result = check_case(self->tuner, &item->tuned, err);
    if (!result) {
        error_set(failure, err->status, "not every shape was checked: %s", err->message);
        return run_add_error(self, item, err);
    }
    agenda_note_paths(item, self->cache, result);
    progress_end_case(&self->progress, run_count_verdicts(result));
    run_add_result(self, result);
    return true;
}

/* With no variant named, any may be ruled out at these shapes. */
static void judge(const run *self, bool were_named, ako_error *failure)
{
    json_auto_t *idle = json_object(), *ran = json_object();
    int rejected = 0;
    for (size_t i = 0; i < json_array_size(self->results); i++) {
        const json_t *candidates = entry_get(json_array_get(self->results, i), "candidates");
        for (size_t j = 0; j < json_array_size(candidates); j++) {
            json_t *candidate = json_array_get(candidates, j);
            rejected += entry_is_rejected(candidate);
            json_object_set(g_str_equal(entry_text(candidate, "verdict"), "skipped") ? idle : ran,
                            entry_text(candidate, "variant"), candidate);
        }
    }
    const char *name = NULL;
    json_t *candidate = NULL;
    json_object_foreach(idle, name, candidate) if (were_named && !json_object_get(ran, name))
        error_set(failure, AKO_CHECK_FAILED, "no candidate of %s could run at these shapes: %s",
                  name, entry_text(candidate, "reason"));
    if (rejected)
        error_set(failure, AKO_CHECK_FAILED, "%d %s rejected", rejected,
                  rejected == 1 ? "candidate was" : "candidates were");
}

/* Status 0 alone would read as a pass. */
static void warn_of_unchecked(const run *self)
{
    size_t count = json_array_size(self->results), unchecked = 0;
    for (size_t i = 0; i < count; i++)
        unchecked += !run_tried_a_variant(json_array_get(self->results, i));
    if (unchecked == count)
        fputs("ako: warning: no variant was checked, only the spec's reference\n", stderr);
    else if (unchecked)
        fprintf(stderr, "ako: warning: no variant was checked in %zu of %zu cases\n", unchecked,
                count);
}

static bool check_all(run *self, ako_error *failure, ako_error *err)
{
    GPtrArray *items = self->agenda->items;
    for (guint i = 0; i < items->len; i++)
        if (!tuner_prepare(self->tuner, &((struct agenda_item *)items->pdata[i])->tuned, err))
            return false;
    progress_start(&self->progress, (int)items->len);
    bool goes_on = true;
    for (guint i = 0; goes_on && i < items->len; i++)
        goes_on = check_item(self, items->pdata[i], failure, err);
    for (size_t i = 0; !self->json && i < json_array_size(self->results); i++)
        if (!entry_get(json_array_get(self->results, i), "error"))
            print_result(json_array_get(self->results, i));
    if (self->json)
        run_print_json(self);
    fflush(stdout);
    return goes_on;
}

int command_check(int argc, char **argv)
{
    g_auto(GStrv) only = NULL;
    g_auto(run) self = {0};
    const GOptionEntry flags[] = {
        {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &only, "Check just these candidates (repeatable)",
         "VARIANT[:PARAM=V,...]"},
        {0},
    };
    ako_error err = {0}, failure = {0};
    if (!run_parse(&self, argc, argv,
                   "Puts every candidate of an op through the whole contract. Stores no decision.",
                   flags, &err))
        return cli_fail(&err);
    self.options.only = only;
    if (!run_open(&self, &err) || !check_all(&self, &failure, &err))
        return cli_fail(&err);
    judge(&self, only || self.variant_paths, &failure);
    if (failure.status)
        return cli_fail(&failure);
    warn_of_unchecked(&self);
    return 0;
}
