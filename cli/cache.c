/* ako cache: the commands that keep a cache in order. */
#include "cache/entry.h"
#include "cache/merge.h"
#include "cli/stored.h"
#include "report/diff.h"
#include "report/report.h"
#include "report/words.h"
#include "tune/project.h"

static void print_entries(const stored *chosen, const json_t *entries)
{
    json_auto_t *groups = report_groups(entries);
    g_autoptr(GString) out = g_string_new(NULL);
    const char *name, *why;
    json_t *group;
    json_object_foreach(groups, name, group)
    {
        g_autoptr(table) rows = table_new("id|shape|winner|>time|standing");
        for (size_t i = 0; i < json_array_size(group); i++) {
            const json_t *entry = json_array_get(group, i);
            const char *standing = cache_standing_name(survey_standing(chosen->specs, entry, &why));
            table_add(rows, entry_text(entry, "id"));
            table_take(rows, words_shape(entry));
            table_take(rows, words_candidate(entry_get(entry, "winner")));
            table_take(rows, words_time(entry_time_us(entry_winner(entry))));
            table_take(rows, g_strjoin(": ", standing, *why ? why : NULL, NULL));
        }
        text_append_plain(out, name);
        g_string_append_c(out, '\n');
        table_append_text(rows, out, INT_MAX);
        g_string_append_c(out, '\n');
    }
    fputs(out->str, stdout);
}

static int command_list_entries(int argc, char **argv)
{
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv, "Lists the decisions, and whether each still holds.",
                     NULL, &err))
        return cli_fail(&err);
    if (chosen.json) {
        stored_print_json(&chosen, chosen.entries);
        return 0;
    }
    print_entries(&chosen, chosen.entries);
    printf("%zu in %s\n", json_array_size(chosen.entries), cache_path(chosen.cache));
    return 0;
}

static int command_diff(int argc, char **argv)
{
    gboolean fails = false, json = false;
    const GOptionEntry flags[] = {
        {"fail-on-regression", 0, 0, G_OPTION_ARG_NONE, &fails,
         "Exit with 1 if a decision is slower by more than the noise", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    ako_error err;
    if (!cli_parse(&argc, &argv, "OLD NEW", "Compares two caches, as Markdown for a pull request.",
                   flags, 2, &err) ||
        (argc < 3 && !fail(&err, AKO_BAD_INPUT, "name two caches: ako cache diff OLD NEW")))
        return cli_fail(&err);
    g_autoptr(cache_handle) old = cache_open_existing(argv[1], &err);
    g_autoptr(cache_handle) new = old ? cache_open_existing(argv[2], &err) : NULL;
    if (!new)
        return cli_fail(&err);
    json_auto_t *document = json_pack("{s:o}", "changes", diff_caches(old, new));
    g_autofree char *text = diff_markdown(entry_get(document, "changes"));
    if (json)
        cli_print_json(document);
    else
        fputs(text, stdout);
    return fails && diff_count(entry_get(document, "changes"), "slower") ? AKO_CHECK_FAILED : 0;
}

/* The report that `tune` keeps beside a cache must not fall behind it. */
static bool refresh_report(const struct cache *cache, ako_error *err)
{
    g_autofree char *path = report_path(cache, ".md");
    if (!g_file_test(path, G_FILE_TEST_EXISTS) || !report_may_replace(path, NULL))
        return true;
    g_autofree char *written = report_write_markdown(cache, err);
    return written != NULL;
}

static int command_merge(int argc, char **argv)
{
    g_autofree char *path = NULL, *base_path = NULL;
    const GOptionEntry flags[] = {
        {"cache", 'o', 0, G_OPTION_ARG_FILENAME, &path, "The cache to add them to", "FILE"},
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &base_path,
         "The cache that they all started from; a retuned decision beats its own", "FILE"},
        {0},
    };
    ako_error err;
    if (!cli_parse(&argc, &argv, "FILE...", "Joins caches from several cards or shards.", flags,
                   argc, &err) ||
        (argc < 2 &&
         !fail(&err, AKO_BAD_INPUT, "name the caches: ako cache merge A B --cache OUT")))
        return cli_fail(&err);
    size_t changed;
    g_autoptr(cache_handle) base = base_path ? cache_open_existing(base_path, &err) : NULL;
    g_autoptr(cache_handle) cache =
        base || !base_path ? project_open_cache(path, false, &err) : NULL;
    if (!cache || !cache_merge(cache, (const char *const *)argv + 1, base, &changed, &err) ||
        !refresh_report(cache, &err))
        return cli_fail(&err);
    printf("Added or replaced %zu; %zu in %s\n", changed, json_array_size(cache_entries(cache)),
           cache_path(cache));
    return 0;
}

/* An unreadable spec may be a typing mistake or a copied cache, which must not cost decisions. */
static json_t *choose_to_prune(const stored *chosen, bool all, bool outdated)
{
    json_t *doomed = json_array(), *entry;
    size_t i, unread = 0;
    const char *why, *why_unread = NULL;
    json_array_foreach(chosen->entries, i, entry)
    {
        enum standing standing = survey_standing(chosen->specs, entry, &why);
        if (!all && !survey_spec(chosen->specs, entry)) {
            unread++;
            why_unread = why;
        } else if (all || standing >= (outdated ? STANDING_OUTDATED : STANDING_INVALID)) {
            json_array_append(doomed, entry);
        }
    }
    if (unread)
        fprintf(
            stderr,
            "Kept %zu with no spec to judge by (%s); 'ako cache prune OP --all' removes an op\n",
            unread, why_unread);
    return doomed;
}

static int command_prune(int argc, char **argv)
{
    gboolean all = false, outdated = false, dry_run = false;
    const GOptionEntry flags[] = {
        {"outdated", 0, 0, G_OPTION_ARG_NONE, &outdated, "Remove outdated decisions too", NULL},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Remove all that the op, ID or flags name", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Only say what would go", NULL},
        {0},
    };
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv, "Removes invalid decisions.", flags, &err) ||
        (all && filter_is_empty(&chosen.filter) &&
         !fail(&err, AKO_BAD_INPUT, "--all needs an op, an ID or a flag such as --device")))
        return cli_fail(&err);
    json_auto_t *doomed = choose_to_prune(&chosen, all, outdated), *keys = json_array();
    for (size_t i = 0; i < json_array_size(doomed); i++)
        json_array_append(keys, entry_get(json_array_get(doomed, i), "key"));
    if (!dry_run && json_array_size(keys) &&
        (!cache_update(chosen.cache, NULL, keys, &err) || !refresh_report(chosen.cache, &err)))
        return cli_fail(&err);
    (chosen.json ? stored_print_json : print_entries)(&chosen, doomed);
    if (!chosen.json)
        printf("%s %zu from %s\n", dry_run ? "Would remove" : "Removed", json_array_size(doomed),
               cache_path(chosen.cache));
    return 0;
}

int command_cache(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
        const char *summary;
    } commands[] = {
        {"list", command_list_entries, "the decisions, and whether each still holds"},
        {"verify", command_cache_verify, "fail on an invalid or missing decision"},
        {"diff", command_diff, "compare two caches, as Markdown for a pull request"},
        {"merge", command_merge, "join caches from several cards or shards"},
        {"prune", command_prune, "remove invalid decisions"},
    };
    for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i].name)) {
            g_autofree char *name = g_strconcat("ako cache ", argv[1], NULL);
            g_set_prgname(name);
            return commands[i].run(argc - 1, argv + 1);
        }
    bool asked = argc > 1 && (g_str_equal(argv[1], "--help") || g_str_equal(argv[1], "-h"));
    FILE *stream = asked ? stdout : stderr;
    if (argc > 1 && !asked)
        fprintf(stream, "ako: unknown command 'cache %s'\n", argv[1]);
    fputs("Usage: ako cache COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-7s %s\n", commands[i].name, commands[i].summary);
    return asked ? 0 : AKO_BAD_INPUT;
}
