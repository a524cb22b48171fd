/* ako cache verify */
#include "cache/entry.h"
#include "cli/stored.h"
#include "report/words.h"
#include "tune/project.h"

struct verification {
    stored chosen;
    gboolean strict, validate;
    json_t *problems;
    int failures, validated;
};

/* `entry` needs only a key and a shape. */
static void note(struct verification *self, const json_t *entry, const char *problem,
                 const char *why)
{
    g_autofree char *text = g_utf8_make_valid(why, -1);
    self->failures += self->strict || !g_str_equal(problem, "outdated");
    json_array_append_new(self->problems,
                          json_pack("{ss ss sO* sO sO*}", "problem", problem, "why", text, "id",
                                    entry_get(entry, "id"), "key", entry_get(entry, "key"), "shape",
                                    entry_get(entry, "shape")));
}

static void check_standings(struct verification *self)
{
    for (size_t i = 0; i < json_array_size(self->chosen.entries); i++) {
        const json_t *entry = json_array_get(self->chosen.entries, i);
        const char *why = NULL;
        enum standing standing = survey_standing(self->chosen.specs, entry, &why);
        if (standing != STANDING_CURRENT)
            note(self, entry, cache_standing_name(standing), why);
    }
}

/* Looks for what ako.yaml lists, for the model of device that `sample` was tuned on. */
static bool check_model(struct verification *self, const json_t *sample, ako_error *err)
{
    struct device_info device = {.emulated = entry_is_emulated(sample),
                                 .sm = (int)entry_number(sample, "origin.sm"),
                                 .sm_count = (int)entry_number(sample, "origin.sm_count")};
    g_strlcpy(device.name, entry_text(sample, "key.device"), sizeof device.name);
    g_autoptr(agenda_t) agenda = agenda_new();
    if (!project_add_cases(agenda, device.emulated, err) ||
        !agenda_consult(agenda, self->chosen.cache, &device, NULL, &(struct tune_options){0}, err))
        return false;
    for (guint i = 0; i < agenda->items->len; i++) {
        const struct agenda_item *item = agenda->items->pdata[i];
        json_auto_t *wanted = json_pack("{sO sO}", "key", item->key, "shape", item->tuned.shape);
        if (!item->stored)
            note(self, wanted, "missing", PROJECT_FILE " lists it");
        else if (!item->is_served)
            note(self, wanted, "missing",
                 "the stored decision does not serve all that " PROJECT_FILE " lists");
    }
    return true;
}

static bool check_project(struct verification *self, ako_error *err)
{
    const struct filter *filter = &self->chosen.filter;
    if (!project_exists() || filter->name || filter->dtypes || filter->shapes || filter->timing)
        return true;
    json_auto_t *models = json_object();
    for (size_t i = 0; i < json_array_size(self->chosen.entries); i++) {
        json_t *entry = json_array_get(self->chosen.entries, i);
        if (json_object_get(models, entry_text(entry, "key.device")))
            continue;
        json_object_set(models, entry_text(entry, "key.device"), entry);
        if (!check_model(self, entry, err))
            return false;
    }
    return true;
}

static bool validate_winner(struct verification *self, struct tuner *tuner,
                            struct tune_options *options, const json_t *entry, ako_error *err)
{
    g_autofree char *name = words_candidate(entry_get(entry, "winner"));
    struct tune_case tuned = {.spec = survey_spec(self->chosen.specs, entry),
                              .shape = entry_get(entry, "shape")};
    if (!dtype_parse(entry_text(entry, "key.dtype"), &tuned.dtype, err))
        return false;
    options->only = (char *[]){name, NULL};
    options->chained = g_str_equal(entry_text(entry, "key.timing"), "chained");
    json_auto_t *result = check_case(tuner, &tuned, err);
    options->only = NULL;
    json_t *candidates = entry_get(result, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        g_autofree char *other = words_candidate(candidate);
        g_autofree char *why = g_strdup_printf("%s: %s (seed %" G_GUINT64_FORMAT ")", name,
                                               entry_text(candidate, "reason"), options->seed);
        if (g_str_equal(other, name) && !g_str_equal(entry_text(candidate, "verdict"), "ok"))
            note(self, entry, "rejected", why);
    }
    self->validated++;
    return result != NULL;
}

static bool validate_winners(struct verification *self, ako_error *err)
{
    const char *device = self->chosen.filter.device;
    struct tune_options options = {.device = device ? device : "cuda", .seed = g_random_int()};
    g_autoptr(tuner_t) tuner = tuner_open(&options, err);
    if (!tuner)
        return false;
    for (size_t i = 0; i < json_array_size(self->chosen.entries); i++) {
        const json_t *entry = json_array_get(self->chosen.entries, i);
        json_auto_t *own = entry_get(entry, "own") ? entry_own(entry) : NULL;
        const json_t *choices[] = {entry, own, NULL};
        for (const json_t **choice = choices; *choice; choice++)
            if (g_str_equal(entry_text(entry, "key.device"), tuner_device(tuner)->name) &&
                survey_standing(self->chosen.specs, *choice, NULL) != STANDING_INVALID &&
                !validate_winner(self, tuner, &options, *choice, err))
                return false;
    }
    return self->validated || self->failures ||
           fail(err, AKO_CHECK_FAILED, "no decision is for this device, %s; 'ako tune' makes them",
                tuner_device(tuner)->name);
}

static void print_problems(const struct verification *self)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(self->problems); i++) {
        const json_t *problem = json_array_get(self->problems, i);
        g_autofree char *group = words_group(problem), *shape = words_shape(problem);
        g_autofree char *line = g_strdup_printf("%s: %s, %s: %s\n", entry_text(problem, "problem"),
                                                group, shape, entry_text(problem, "why"));
        text_append_plain(out, line);
    }
    printf("%sVerified %zu decisions in %s", out->str, json_array_size(self->chosen.entries),
           cache_path(self->chosen.cache));
    if (self->validate)
        printf(", and validated %d winners again", self->validated);
    printf(": %d %s\n", self->failures, self->failures == 1 ? "problem" : "problems");
}

static bool verify(struct verification *self, ako_error *err)
{
    if (!stored_check_any(&self->chosen, err))
        return fail(err, AKO_CHECK_FAILED, "%s", err->message);
    check_standings(self);
    if (!check_project(self, err) || (self->validate && !validate_winners(self, err)))
        return false;
    json_auto_t *document = json_pack("{sO si si}", "problems", self->problems, "failed",
                                      self->failures, "validated", self->validated);
    if (self->chosen.json)
        cli_print_json(document);
    else
        print_problems(self);
    fflush(stdout);
    return !self->failures ||
           fail(err, AKO_CHECK_FAILED,
                "'ako tune' replaces what is missing, invalid or outdated, 'ako tune --retune' a "
                "rejected winner, and 'ako cache prune' removes what is no longer wanted");
}

int command_cache_verify(int argc, char **argv)
{
    json_auto_t *problems = json_array();
    struct verification self = {.problems = problems};
    const GOptionEntry flags[] = {
        {"strict", 0, 0, G_OPTION_ARG_NONE, &self.strict, "Fail on outdated decisions too", NULL},
        {"validate", 0, 0, G_OPTION_ARG_NONE, &self.validate,
         "Put the winners for --device through the contract again", NULL},
        {0},
    };
    ako_error err = {0};
    bool passed = stored_open(&self.chosen, argc, argv,
                              "Fails if a decision is invalid, or if one that " PROJECT_FILE
                              " lists is missing.",
                              flags, &err) &&
                  verify(&self, &err);
    stored_clear(&self.chosen);
    return passed ? 0 : cli_fail(&err);
}
