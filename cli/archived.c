#include "cli/archived.h"
#include "report/table.h"
#include <stdio.h>

static void print_notice(const char *line)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    text_append_plain(plain, line);
    fprintf(stderr, "%s\n", plain->str);
}

struct venue archived_venue(const run *self, char *const *launchers)
{
    return (struct venue){self->options.device, launchers, .notice = print_notice};
}

static bool check_named(const run *self, ako_error *err)
{
    return self->op || fail(err, AKO_BAD_INPUT,
                            "name an op or a spec's path; 'ako list' shows the shipped ops");
}

bool archived_load(run *self, const char *path, char **root, ako_error *err)
{
    if (!check_named(self, err) ||
        !run_add_cases(self, self->agenda, g_str_has_prefix(self->options.device, "cpu"), err))
        return false;
    *root = archive_root(path, ((const struct spec *)self->agenda->specs->pdata[0])->op);
    return true;
}

archive *archived_open(const run *self, const char *root, bool to_write, ako_error *err)
{
    g_autoptr(archive) history = archive_open(root, to_write, err);
    return history && archive_check_spec(history, self->agenda->specs->pdata[0], err)
               ? g_steal_pointer(&history)
               : NULL;
}

bool archived_add_variants(run *self, const char *path, ako_error *err)
{
    g_autoptr(spec_t) spec =
        check_named(self, err) ? spec_load(self->op, (const char *const *)self->variant_paths, err)
                               : NULL;
    g_autofree char *root = spec ? archive_root(path, spec->op) : NULL;
    g_autoptr(archive) history = root ? archive_open(root, false, err) : NULL;
    GStrv paths = history && archive_check_spec(history, spec, err)
                      ? archive_variant_paths(history, spec, err)
                      : NULL;
    if (!paths)
        return false;
    g_strfreev(self->variant_paths);
    self->variant_paths = paths;
    return true;
}
