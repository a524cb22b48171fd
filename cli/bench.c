/* ako bench */
#include "cache/entry.h"
#include "campaign/workspace.h"
#include "cli/archived.h"
#include "spec/text.h"
#include <stdio.h>

struct bench {
    run *run;
    char *label, *note, *compare;
    GStrv launchers;
    char *root;
    charter frozen;
};

static json_t *judge(const struct bench *bench, const json_t *variant, const json_t *baseline,
                     ako_error *err)
{
    const json_t *stored = entry_get(bench->frozen.terms, "launchers");
    g_autofree char **launchers = g_new0(char *, json_array_size(stored) + 1);
    for (size_t i = 0; i < json_array_size(stored); i++)
        launchers[i] = (char *)json_string_value(json_array_get(stored, i));
    struct venue venue = archived_venue(bench->run, bench->launchers
                                                        ?: *launchers ? launchers
                                                                      : NULL);
    venue.scratch = bench->root;
    if (!bench->run->device)
        venue.device = entry_text(bench->frozen.terms, "device");
    struct hearing hearing = {variant, baseline, .seed = bench->run->options.seed};
    return judge_bundle(&bench->frozen, &venue, &hearing, err);
}

static bool show(const struct bench *bench, const json_t *judgement, const char *first,
                 const char *second, ako_error *err)
{
    g_autofree char *lines = score_table(judgement, first, second), *score = score_words(judgement);
    if (bench->run->json)
        cli_print_json(judgement);
    else if (score_passed(judgement))
        printf("%s\nscore: %s over %s, %s%s\n", lines, score, first,
               score_is_gain(judgement) ? "a gain beyond noise" : "no gain beyond noise",
               g_str_equal(entry_text(judgement, "model"), "cpu")
                   ? " (emulation: not a GPU's times)"
                   : "");
    else
        printf("%s\nseed: %.0f\nscore: void\n", entry_text(judgement, "reason"),
               entry_number(judgement, "seed"));
    fflush(stdout);
    return score_passed(judgement) || fail(err, AKO_CHECK_FAILED, "%s did not pass", second);
}

static bool compare(const struct bench *bench, ako_error *err)
{
    g_auto(GStrv) labels = g_strsplit(bench->compare, ",", 0);
    if (g_strv_length(labels) != 2)
        return fail(err, AKO_BAD_INPUT,
                    "--compare takes two labels, as in --compare start,wide-loads");
    json_auto_t *first = workspace_bundle(bench->root, g_strstrip(labels[0]), err);
    json_auto_t *second = first ? workspace_bundle(bench->root, g_strstrip(labels[1]), err) : NULL;
    if (!second)
        return false;
    /* A first snapshot that fails would be timed as the reference. */
    json_auto_t *alone = json_object_size(first) ? judge(bench, first, NULL, err) : score_start();
    if (!alone || !score_passed(alone))
        return alone && show(bench, alone, "baseline", labels[0], err);
    json_auto_t *judgement = judge(bench, second, first, err);
    return judgement && show(bench, judgement, labels[0], labels[1], err);
}

static bool score(const struct bench *bench, ako_error *err)
{
    if (!workspace_check_label(bench->root, bench->label, err))
        return false;
    json_auto_t *variant = workspace_bundle(bench->root, "variant", err);
    json_auto_t *judgement = variant ? judge(bench, variant, NULL, err) : NULL;
    return judgement &&
           workspace_record(bench->root, bench->label, variant, judgement, bench->note, err) &&
           show(bench, judgement, "baseline", bench->label, err);
}

static bool run_bench(struct bench *bench, ako_error *err)
{
    if (!bench->label == !bench->compare)
        return fail(err, AKO_BAD_INPUT, "give either --label NAME or --compare A,B");
    bench->root = workspace_find();
    if (!bench->root)
        return fail(err, AKO_BAD_INPUT, "this is no workspace; 'ako spawn OP DIR' makes one");
    return charter_read(&bench->frozen, bench->root, WORKSPACE_TERMS, err) &&
           (bench->compare ? compare(bench, err) : score(bench, err));
}

int command_bench(int argc, char **argv)
{
    g_auto(run) self = {.usage = "",
                        .without = WORDS("inputs", "dtype", "shape", "shapes", "variant", "timing",
                                         "cache", "deterministic")};
    struct bench bench = {.run = &self};
    const GOptionEntry flags[] = {
        {"label", 0, 0, G_OPTION_ARG_STRING, &bench.label,
         "Score variant/, and keep it under this name", "NAME"},
        {"note", 0, 0, G_OPTION_ARG_STRING, &bench.note, "What changed, for ITERATIONS.md", "TEXT"},
        {"compare", 0, 0, G_OPTION_ARG_STRING, &bench.compare,
         "Time two snapshots interleaved; 'baseline' and 'variant' count as such", "A,B"},
        LAUNCHER_FLAG(&bench.launchers),
        {0},
    };
    ako_error err = {0};
    bool passed =
        run_parse(
            &self, argc, argv,
            "In a workspace, validates and times the variant at every case, and scores "
            "it over the baseline.\nThe device and launcher are by default those of 'ako spawn'.",
            flags, &err) &&
        run_bench(&bench, &err);
    g_free(bench.label);
    g_free(bench.note);
    g_free(bench.compare);
    g_free(bench.root);
    g_strfreev(bench.launchers);
    charter_clear(&bench.frozen);
    return passed ? 0 : cli_fail(&err);
}
