/* ako import: another benchmark's problem as a spec. */
#include "import/import.h"
#include "cache/entry.h"
#include "cli/cli.h"
#include "spec/text.h"
#include <errno.h>
#include <stdio.h>

static bool read_draft(const struct benchmark *benchmark, const char *path, const char *workloads,
                       const char *folder, draft *out, ako_error *err)
{
    json_auto_t *definition = import_read_json(path, err);
    json_auto_t *cases =
        definition && workloads ? import_read_cases(benchmark, workloads, err) : NULL;
    if (!definition || (workloads && !cases))
        return false;
    if (!benchmark->read_problem(definition, cases, out, err))
        return fail_within(err, "%s: ", path);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const char *op = entry_text(json_array_get(cases, i), "op");
        if (!g_str_equal(op, entry_text(out->spec, "op")))
            return fail(err, AKO_BAD_INPUT, "%s has a workload of %s, and %s defines %s", workloads,
                        op, path, entry_text(out->spec, "op"));
    }
    g_autofree char *inside = g_build_filename(folder, "spec", NULL);
    g_autofree char *absolute = text_absolute_path(inside), *place = g_path_get_dirname(absolute);
    draft_finish(out, cases, place);
    return true;
}

/* Both files or neither. */
static bool write_draft(const draft *self, const char *folder, const char *spec_path,
                        const char *python_path, ako_error *err)
{
    g_autofree char *yaml = draft_yaml(self), *python = draft_python(self);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(err, AKO_BAD_INPUT, "cannot make the folder %s: %s", folder, g_strerror(errno));
    if (!cli_create(spec_path, yaml, err))
        return false;
    if (cli_create(python_path, python, err))
        return true;
    remove(spec_path);
    return false;
}

static void print_notes(const char *title, const json_t *notes)
{
    for (size_t i = 0; i < json_array_size(notes); i++)
        printf("%s: %s.\n", title, json_string_value(json_array_get(notes, i)));
}

static bool import(const struct benchmark *benchmark, const char *path, const char *workloads,
                   const char *folder, ako_error *err)
{
    g_auto(draft) self = draft_new();
    if (!read_draft(benchmark, path, workloads, folder, &self, err))
        return false;
    g_autofree char *stem = g_build_filename(folder, entry_text(self.spec, "op"), NULL);
    g_autofree char *spec_path = g_strconcat(stem, ".yaml", NULL);
    g_autofree char *python_path = g_strconcat(stem, ".py", NULL), *word = g_shell_quote(spec_path);
    if (!write_draft(&self, folder, spec_path, python_path, err))
        return false;
    printf("Wrote %s and %s.\n", spec_path, python_path);
    print_notes("Assumed", self.assumed);
    print_notes("To add", self.lacking);
    if (!self.source)
        printf("To add: the definition has no reference; write the op's maths in PyTorch as the "
               "body of run() in %s.\n",
               python_path);
    g_autoptr(spec_t) spec = json_array_size(self.lacking) ? NULL : spec_load(spec_path, NULL, err);
    if (!spec && !json_array_size(self.lacking))
        return fail_within(err, "the spec needs an edit before it loads: ");
    printf("Next, with a kernel of yours:\n  ako check %s --variant KERNEL.cu\n", word);
    return true;
}

int command_import(int argc, char **argv)
{
    g_autofree char *workloads = NULL, *folder = NULL, *name = NULL;
    const GOptionEntry flags[] = {
        {"workloads", 0, 0, G_OPTION_ARG_FILENAME, &workloads, "Its shapes and inputs",
         "FILE.jsonl"},
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &folder, "Where to write (default: here)", "FOLDER"},
        {"benchmark", 0, 0, G_OPTION_ARG_STRING, &name,
         "The files' format (default: flashinfer-bench)", "NAME"},
        {0},
    };
    ako_error err = {0};
    if (!cli_parse(&argc, &argv, "DEFINITION.json",
                   "Writes a FlashInfer-Bench definition as NAME.yaml, a spec, and NAME.py, its "
                   "reference.",
                   flags, 1, &err))
        return cli_fail(&err);
    if (argc < 2) {
        error_set(&err, AKO_BAD_INPUT,
                  "name a definition, as in 'ako import op.json --workloads op.jsonl'");
        return cli_fail(&err);
    }
    const struct benchmark *benchmark = import_benchmark(name, &err);
    return benchmark && import(benchmark, argv[1], workloads, folder ? folder : ".", &err)
               ? 0
               : cli_fail(&err);
}
