/* ako spawn */
#include "cache/entry.h"
#include "campaign/guide.h"
#include "campaign/workspace.h"
#include "cli/archived.h"
#include "spec/text.h"
#include <stdio.h>

/* With an archive, scores are over its baseline, and at its cases unless the flags name others. */
static json_t *follow_archive(const run *self, const archive *history, charter *frozen,
                              ako_error *err)
{
    json_t *terms = history->frozen.terms,
           *start = self->variant_paths ? json_incref(frozen->baseline)
                                        : archive_bundle(history, archive_best(history), err);
    json_decref(frozen->baseline);
    frozen->baseline = json_incref(history->frozen.baseline);
    if (!self->dtypes && !self->shapes && !self->shape_sets &&
        json_equal(entry_get(terms, "emulated"), entry_get(frozen->terms, "emulated")))
        json_object_set(frozen->terms, "cases", entry_get(terms, "cases"));
    if (!self->timing)
        json_object_set(frozen->terms, "timing", entry_get(terms, "timing"));
    return start;
}

static bool spawn(run *self, const char *archive_path, char *const *launchers, ako_error *err)
{
    if (!self->operand)
        return fail(err, AKO_BAD_INPUT, "name an op and a new folder, as in 'ako spawn OP work'");
    g_autofree char *root = NULL;
    g_auto(charter) frozen = {0};
    g_autoptr(archive) history = NULL;
    if (!archived_load(self, archive_path, &root, err) ||
        !charter_draft(&frozen, self->agenda, &self->options, err) ||
        ((archive_path || archive_exists(root)) &&
         !(history = archived_open(self, root, false, err))))
        return false;
    json_auto_t *start =
        history ? follow_archive(self, history, &frozen, err) : json_incref(frozen.baseline);
    json_auto_t *base = start ? guide_load(err) : NULL;
    if (!base)
        return false;
    json_auto_t *guide = guide_evolved(base, history);
    struct venue venue = archived_venue(self, launchers);
    return workspace_create(self->operand,
                            &(struct workspace_plan){&frozen, start, guide, history, &venue}, err);
}

int command_spawn(int argc, char **argv)
{
    g_auto(run) self = {.usage = "OP DIR", .without = WORDS("inputs", "cache", "seed", "json")};
    g_autofree char *archive_path = NULL;
    g_auto(GStrv) launchers = NULL;
    const GOptionEntry flags[] = {ARCHIVE_FLAG(&archive_path), LAUNCHER_FLAG(&launchers), {0}};
    ako_error err = {0};
    if (!run_parse(&self, argc, argv,
                   "Makes a git repository in which a person or a coding agent improves an op's "
                   "kernels.\nIt starts from the best so far, or from --variant.",
                   flags, &err) ||
        !spawn(&self, archive_path, launchers, &err))
        return cli_fail(&err);
    g_autofree char *word = g_shell_quote(self.operand);
    printf("Made a workspace; its AGENTS.md says how to work there. Next:\n"
           "  cd %s\n  ako bench --label start\n",
           word);
    return 0;
}
