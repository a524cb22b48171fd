/* Checks the corpus under many seeds. scripts/corpus-seeds builds and runs this. */
#include "tests/support/corpus.h"

int main(int argc, char **argv)
{
    g_autofree char *device = NULL, *only = NULL;
    int first = 1, count = 200, all = false, verbose = false, pytorch = false;
    const GOptionEntry entries[] = {
        {"device", 0, 0, G_OPTION_ARG_STRING, &device, "cuda (the default) or cpu", "NAME"},
        {"first", 0, 0, G_OPTION_ARG_INT, &first, "The first seed (1)", "N"},
        {"seeds", 0, 0, G_OPTION_ARG_INT, &count, "How many seeds (200)", "N"},
        {"section", 0, 0, G_OPTION_ARG_STRING, &only, "Only sections that hold this text", "TEXT"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "The wrong kernels too", NULL},
        {"verbose", 0, 0, G_OPTION_ARG_NONE, &verbose, "Print each verdict and reason", NULL},
        {"pytorch", 0, 0, G_OPTION_ARG_NONE, &pytorch, "Against references in PyTorch", NULL},
        {0},
    };
    corpus_parse_options(entries, argc, argv);
    g_autoptr(GKeyFile) cases = corpus_load("cases.ini");
    g_auto(GStrv) sections = g_key_file_get_groups(cases, NULL);
    struct corpus_run run = {
        .device = device ?: "cuda", .right_only = !all, .verbose = verbose, .pytorch = pytorch};
    for (run.seed = first; run.seed < first + count; run.seed++) {
        for (char **section = sections; *section; section++)
            if (strstr(*section, only ?: ""))
                corpus_check(cases, *section, &run);
        g_printerr("seed %d: %d mistaken so far\n", run.seed, run.mistaken);
    }
    g_print("%d verdicts over %d seeds, %d mistaken\n", run.checked, count, run.mistaken);
    if (run.wrong)
        g_print("%d of %d wrong kernels escaped\n", run.escaped, run.wrong);
    return run.mistaken > 0;
}
