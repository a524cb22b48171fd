/* ako explain */
#include "cache/entry.h"
#include "cli/stored.h"
#include "report/report.h"

static void print_json(const stored *chosen)
{
    json_auto_t *document = json_object();
    json_t *entry, *candidate;
    size_t i, j;
    json_array_foreach(chosen->entries, i, entry)
    {
        json_t *result = stored_result(chosen, entry);
        json_array_foreach(entry_get(result, "candidates"), j, candidate)
        {
            if (!entry_is_rejected(candidate))
                continue;
            g_autofree char *replay = report_replay_command(chosen->cache, entry, candidate);
            json_object_set_new(candidate, "replay", json_string(replay));
        }
        json_array_append_new(entry_list(document, "results"), result);
    }
    cli_print_json(document);
}

static void print_text(const stored *chosen)
{
    size_t i;
    json_t *entry;
    json_array_foreach(chosen->entries, i, entry)
    {
        const char *why;
        enum standing standing = survey_standing(chosen->specs, entry, &why);
        g_autofree char *text = report_explain(chosen->cache, entry);
        printf("%s%s", i ? "\n\n" : "", text);
        if (standing != STANDING_CURRENT)
            printf("\nThis decision is %s: %s. 'ako tune' replaces it.\n",
                   cache_standing_name(standing), why);
    }
}

int command_explain(int argc, char **argv)
{
    ako_error err;
    g_auto(stored) chosen = {0};
    if (!stored_open(&chosen, argc, argv,
                     "Shows why each winner won, and why other candidates were rejected.", NULL,
                     &err) ||
        !stored_check_any(&chosen, &err))
        return cli_fail(&err);
    (chosen.json ? print_json : print_text)(&chosen);
    return 0;
}
