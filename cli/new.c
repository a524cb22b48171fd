/* ako new: a spec and a variant to start from. */
#include "base/embed.h"
#include "cli/cli.h"
#include "spec/spec.h"
#include "spec/text.h"
#include <stdio.h>

EMBED(spec_template, "templates/op.yaml");
EMBED(variant_template, "templates/variant.cu");

static bool check_name(const char *name, ako_error *err)
{
    g_autoptr(GPtrArray) shipped = spec_list_shipped();
    if (!text_is_identifier(name))
        return fail(err, AKO_BAD_INPUT,
                    "'%s' cannot name an op; use ASCII letters, digits and '_', as in my_op", name);
    if (g_ptr_array_find_with_equal_func(shipped, name, g_str_equal, NULL))
        return fail(err, AKO_BAD_INPUT, "'%s' is a shipped op; choose another name", name);
    return true;
}

/* Both files or neither. Loading them catches names that cannot serve, such as `reference`. */
static bool create_both(const char *name, const char *spec_path, const char *variant_path,
                        ako_error *err)
{
    g_autoptr(GString) text = g_string_new(spec_template);
    g_string_replace(text, "NAME", name, 0);
    if (!cli_create(spec_path, text->str, err))
        return false;
    if (cli_create(variant_path, variant_template, err)) {
        g_autoptr(spec_t) spec = spec_load(spec_path, NULL, err);
        if (spec)
            return true;
        error_prefix(err, "'%s' cannot name an op: ", name);
        remove(variant_path);
    }
    remove(spec_path);
    return false;
}

int command_new(int argc, char **argv)
{
    const GOptionEntry flags[] = {G_OPTION_ENTRY_NULL};
    ako_error err;
    if (!cli_parse(&argc, &argv, "[FOLDER/]NAME",
                   "Writes NAME.yaml and NAME.cu, a working spec and variant to start from.", flags,
                   1, &err))
        return cli_fail(&err);
    if (argc < 2) {
        error_set(&err, AKO_BAD_INPUT, "name the op, as in 'ako new my_op'");
        return cli_fail(&err);
    }
    g_autofree char *stem = g_strdup(argv[1]);
    if (g_str_has_suffix(stem, ".yaml"))
        *strrchr(stem, '.') = '\0';
    const char *slash = strrchr(stem, '/'), *name = slash ? slash + 1 : stem;
    g_autofree char *spec_path = g_strconcat(stem, ".yaml", NULL);
    g_autofree char *variant_path = g_strconcat(stem, ".cu", NULL);
    if (!check_name(name, &err) || !create_both(name, spec_path, variant_path, &err))
        return cli_fail(&err);
    g_autofree char *word = slash ? g_shell_quote(spec_path) : g_strdup(spec_path);
    printf("Wrote %s and %s. Next:\n  ako check %s\n  ako tune %s\n"
           "Add --device cpu where there is no GPU.\n",
           spec_path, variant_path, word, word);
    return 0;
}
