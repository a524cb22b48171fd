/* ako explain */
#include "cli/stored.h"
#include "report/report.h"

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
    if (chosen.json)
        stored_print_json(&chosen, chosen.entries);
    else
        print_text(&chosen);
    return 0;
}
