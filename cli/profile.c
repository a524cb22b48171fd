/* ako profile */
#include "campaign/profile.h"
#include "cache/entry.h"
#include "campaign/workspace.h"
#include "cli/run.h"
#include "report/words.h"
#include "spec/text.h"
#include <stdio.h>

static GStrv list_of(char *text)
{
    GStrv list = g_new0(char *, 2);
    list[0] = text;
    return list;
}

/* In a workspace, its spec, variant, device and first case are the defaults. */
static bool load_workspace(run *self, ako_error *err)
{
    g_autofree char *root = workspace_find();
    g_auto(charter) frozen = {0};
    if (!root)
        return fail(err, AKO_BAD_INPUT, "name an op or a spec's path, or run this in a workspace");
    if (!charter_read(&frozen, root, WORKSPACE_TERMS, err))
        return false;
    const json_t *first = json_array_get(entry_get(frozen.terms, "cases"), 0);
    g_autofree char *spec = g_build_filename(root, "spec.yaml", NULL);
    if (!self->variant_paths)
        self->variant_paths = list_of(g_build_filename(root, "variant", NULL));
    if (!self->dtypes)
        self->dtypes = list_of(g_strdup(entry_text(first, "dtype")));
    if (!self->shapes)
        self->shapes = list_of(spec_shape_text(entry_get(first, "shape")));
    if (!self->device)
        self->options.device = self->device = g_strdup(entry_text(frozen.terms, "device"));
    struct agenda_request request = {spec, self->dtypes, self->shapes,
                                     .variant_paths = self->variant_paths};
    return agenda_add(self->agenda, &request, false, err);
}

/* The first candidate with this verdict, other than the reference. Those that passed are in order of time. */
static const json_t *first_with(const json_t *entry, const char *verdict)
{
    const json_t *candidates = entry_get(entry, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *each = json_array_get(candidates, i);
        if (each != entry_reference(entry) &&
            (!verdict || g_str_equal(entry_text(each, "verdict"), verdict)))
            return each;
    }
    return NULL;
}

/* A sanitizer is for a candidate that fails, best of all in the way that it explains. */
static char *choose(run *self, const struct tune_case *tuned, const char *tool, ako_error *err)
{
    json_auto_t *entry = tune_case(self->tuner, tuned, err);
    const char *const *wanted = g_str_equal(tool, "ncu")        ? WORDS("ok")
                                : g_str_equal(tool, "memcheck") ? WORDS("crashed", "wrong", "ok")
                                                                : WORDS("wrong", "crashed", "ok");
    for (; *wanted; wanted++)
        if (first_with(entry, *wanted))
            return words_candidate(first_with(entry, *wanted));
    const json_t *other = first_with(entry, NULL);
    if (entry)
        error_set(err, AKO_CHECK_FAILED, "no candidate passes here: %s",
                  other ? entry_text(other, "reason") : "there is no variant");
    return NULL;
}

/* A library's kernels have no names to pick them by. A sanitizer needs line tables to name sources. */
static void adapt_variants(const struct spec *spec, const char *tool)
{
    for (guint i = spec->variants->len; i-- > 0;) {
        struct variant *variant = spec->variants->pdata[i];
        if (plan_library(variant->launch))
            g_ptr_array_remove_index(spec->variants, i);
        else if (!g_str_equal(tool, "ncu"))
            g_ptr_array_add(variant->flags, g_strdup("-lineinfo"));
    }
}

static bool prepare(run *self, const struct profile *profile, ako_error *err)
{
    if (!g_strv_contains(WORDS(PROFILE_TOOLS), profile->tool))
        return fail_unknown(err, "tool", profile->tool, WORDS(PROFILE_TOOLS));
    if (!(profile->limit_s > 0 && profile->limit_s < 1e9))
        return fail(err, AKO_BAD_INPUT, "--time-limit takes a number of seconds above 0");
    if (!(self->op ? run_add_cases(self, self->agenda, false, err) : load_workspace(self, err)))
        return false;
    if (g_str_has_prefix(self->options.device, "cpu"))
        return fail(err, AKO_UNAVAILABLE,
                    "NVIDIA's tools need a GPU; on the CPU device, 'ako check' finds memory faults "
                    "and races");
    adapt_variants(self->agenda->specs->pdata[0], profile->tool);
    g_autofree char *program = profile_find_program(profile->tool, err);
    return program && (self->tuner = tuner_open(&self->options, err));
}

static bool run_profile(run *self, struct profile *profile, bool raw, ako_error *err)
{
    const struct tune_case *tuned = &((struct agenda_item *)self->agenda->items->pdata[0])->tuned;
    g_autofree char *candidate = choose(self, tuned, profile->tool, err),
                    *shape = spec_shape_text(tuned->shape);
    self->options.only = (char *[]){candidate, NULL};
    bool ran = candidate && profile_run(self->tuner, tuned, self->options.device, profile, err);
    self->options.only = NULL;
    if (!ran)
        return false;
    g_autoptr(GString) summary = g_string_new(NULL);
    bool is_clean = profile_summarise(profile->tool, profile->log, summary, err);
    printf("%s at %s %s %s, under %s\n%s", candidate, tuned->spec->op,
           dtype_info(tuned->dtype)->name, shape, profile->tool, raw ? profile->log : summary->str);
    fflush(stdout);
    return is_clean;
}

int command_profile(int argc, char **argv)
{
    g_auto(run)
        self = {.without = WORDS("inputs", "shapes", "timing", "cache", "deterministic", "json")};
    g_autofree char *tool = NULL;
    g_auto(GStrv) only = NULL;
    gboolean raw = false;
    struct profile profile = {.limit_s = 300};
    const GOptionEntry flags[] = {
        {"tool", 0, 0, G_OPTION_ARG_STRING, &tool,
         "ncu (the default), memcheck, racecheck or synccheck", "NAME"},
        {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &only, "Choose among just these candidates",
         "VARIANT[:PARAM=V,...]"},
        {"raw", 0, 0, G_OPTION_ARG_NONE, &raw, "Print the tool's own output", NULL},
        {"time-limit", 0, 0, G_OPTION_ARG_DOUBLE, &profile.limit_s, "For the tool (default: 300)",
         "SECONDS"},
        {0},
    };
    ako_error err = {0};
    if (!run_parse(
            &self, argc, argv,
            "Runs the fastest candidate at the first dtype and shape under Nsight Compute or "
            "compute-sanitizer.\nA sanitizer gets a candidate that fails, if there is one. In a "
            "workspace, OP can be left out.",
            flags, &err))
        return cli_fail(&err);
    profile.tool = tool ? tool : "ncu";
    self.options.only = only;
    self.options.progress = NULL;
    bool passed = prepare(&self, &profile, &err) && run_profile(&self, &profile, raw, &err);
    g_free(profile.log);
    return passed ? 0 : cli_fail(&err);
}
