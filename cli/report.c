/* ako report */
#include "report/report.h"
#include "cache/entry.h"
#include "cache/file.h"
#include "campaign/history.h"
#include "cli/stored.h"

/* The HTML for the archives that are named, or else for those of the ops that are shown. */
static char *campaign_sections(const stored *chosen, char *const *named, ako_error *err)
{
    json_auto_t *roots = json_object();
    for (char *const *root = named; root && *root; root++)
        json_object_set_new_nocheck(roots, *root, json_true());
    for (size_t i = 0; !named && i < json_array_size(chosen->entries); i++) {
        g_autofree char *root =
            archive_root(NULL, entry_text(json_array_get(chosen->entries, i), "key.op"));
        if (archive_exists(root))
            json_object_set_new_nocheck(roots, root, json_true());
    }
    g_autoptr(GString) sections = g_string_new(NULL);
    for (void *at = json_object_iter(roots); at; at = json_object_iter_next(roots, at)) {
        g_autoptr(archive) history = archive_open(json_object_iter_key(at), false, err);
        if (!history)
            return NULL;
        g_autofree char *section = history_html(history);
        g_string_append(sections, section);
    }
    return g_strdup(sections->str);
}

/* `campaigns` is NULL for Markdown. */
static bool write_page(const stored *chosen, const char *path, const char *campaigns,
                       ako_error *err)
{
    g_autofree char *decisions = (campaigns ? report_html : report_markdown)(chosen->entries),
                    *text = g_strconcat(decisions, campaigns, NULL);
    g_autofree char *real = file_resolve(path), *cache = file_resolve(cache_path(chosen->cache));
    if (g_str_equal(path, "-")) {
        fputs(text, stdout);
        return true;
    }
    if (g_str_equal(real, cache))
        return fail(err, AKO_BAD_INPUT, "%s is the cache itself; name another file", path);
    if (!file_write(path, text, err))
        return false;
    fprintf(stderr, "Wrote %s\n", path);
    return true;
}

static bool report(const stored *chosen, const char *html, const char *markdown,
                   char *const *archives, ako_error *err)
{
    g_autofree char *campaigns = campaign_sections(chosen, archives, err);
    if (!campaigns)
        return false;
    if (html || markdown)
        return (!html || write_page(chosen, html, campaigns, err)) &&
               (!markdown || write_page(chosen, markdown, NULL, err));
    if (chosen->json) {
        stored_print_json(chosen, chosen->entries);
        return true;
    }
    g_autofree char *beside = report_path(chosen->cache, ".html");
    return write_page(chosen, "-", NULL, err) && report_may_replace(beside, err) &&
           write_page(chosen, beside, campaigns, err);
}

int command_report(int argc, char **argv)
{
    g_autofree char *html = NULL, *markdown = NULL;
    g_auto(GStrv) archives = NULL;
    const GOptionEntry flags[] = {
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Write just the page; - is stdout", "FILE"},
        {"markdown", 0, 0, G_OPTION_ARG_FILENAME, &markdown, "Write just the Markdown", "FILE"},
        {"archive", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &archives,
         "Plot this campaign (default: those of the ops shown)", "DIR"},
        {0},
    };
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv,
                     "Prints the cache as Markdown, and writes an HTML page with plots beside it.",
                     flags, &err) ||
        !stored_check_any(&chosen, &err) || !report(&chosen, html, markdown, archives, &err))
        return cli_fail(&err);
    return 0;
}
