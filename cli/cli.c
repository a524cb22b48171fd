#include "cli/cli.h"
#include <errno.h>
#include <stdio.h>

int cli_fail(const ako_error *err)
{
    fprintf(stderr, "ako: %s\n", err->message);
    return err->status <= AKO_UNAVAILABLE ? (int)err->status : AKO_UNAVAILABLE;
}

bool cli_parse(int *argc, char ***argv, const char *usage, const char *summary,
               const GOptionEntry *flags, int max_operands, ako_error *err)
{
    g_autoptr(GOptionContext) context = g_option_context_new(usage);
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, flags, NULL);
    if (!g_option_context_parse(context, argc, argv, &error))
        return fail(err, AKO_BAD_INPUT, "%s; see '%s --help'", error->message, g_get_prgname());
    if (*argc > max_operands + 1)
        return fail(err, AKO_BAD_INPUT, "unexpected argument '%s'; see '%s --help'",
                    (*argv)[max_operands + 1], g_get_prgname());
    return true;
}

bool cli_create(const char *path, const char *text, ako_error *err)
{
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return fail(err, AKO_BAD_INPUT, "%s exists; move it, or choose another name", path);
    if (!file)
        return fail(err, AKO_BAD_INPUT, "cannot create %s: %s", path, g_strerror(errno));
    bool written = fputs(text, file) >= 0;
    if (fclose(file) == 0 && written)
        return true;
    error_set(err, AKO_UNAVAILABLE, "cannot write %s: %s", path, g_strerror(errno));
    remove(path);
    return false;
}

void cli_print_json(const json_t *json)
{
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
}
