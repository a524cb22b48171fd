/* ako report */
#include "report/report.h"
#include "cache/file.h"
#include "cli/stored.h"

static bool write_page(const stored *chosen, const char *path, bool is_html, ako_error *err)
{
    g_autofree char *text = (is_html ? report_html : report_markdown)(chosen->entries);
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

static bool report(const stored *chosen, const char *html, const char *markdown, ako_error *err)
{
    if (html || markdown)
        return (!html || write_page(chosen, html, true, err)) &&
               (!markdown || write_page(chosen, markdown, false, err));
    if (chosen->json) {
        stored_print_json(chosen, chosen->entries);
        return true;
    }
    g_autofree char *beside = report_path(chosen->cache, ".html");
    return write_page(chosen, "-", false, err) && report_may_replace(beside, err) &&
           write_page(chosen, beside, true, err);
}

int command_report(int argc, char **argv)
{
    g_autofree char *html = NULL, *markdown = NULL;
    const GOptionEntry flags[] = {
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Write just the page; - is stdout", "FILE"},
        {"markdown", 0, 0, G_OPTION_ARG_FILENAME, &markdown, "Write just the Markdown", "FILE"},
        {0},
    };
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv,
                     "Prints the cache as Markdown, and writes an HTML page with plots beside it.",
                     flags, &err) ||
        !stored_check_any(&chosen, &err) || !report(&chosen, html, markdown, &err))
        return cli_fail(&err);
    return 0;
}
