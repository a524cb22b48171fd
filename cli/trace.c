/* ako trace: each candidate at each of a benchmark's workloads, as that benchmark's records. */
#include "cache/entry.h"
#include "cli/run.h"
#include "import/import.h"
#include "spec/text.h"
#include <stdio.h>

/* A workload gives the axes that vary. The spec's first shape has the others. */
static json_t *shape_of(const struct spec *spec, const json_t *item)
{
    const struct signature *signature = spec_signature(spec);
    const json_t *first = json_array_get(json_object_get(spec->shape_sets, "default"), 0);
    json_auto_t *axes = json_object(), *sizes = json_object();
    for (int i = 0; i < signature->axis_count; i++) {
        const char *name = signature->axes[i].name;
        if (signature->axes[i].kind != AXIS_OPTION)
            json_object_set_new(axes, name, json_true());
        if (signature->axes[i].kind == AXIS_FIXED)
            json_object_set(sizes, name, json_object_get(first, name));
    }
    return import_shape(axes, sizes, item);
}

/* Adds the workload's case, which is timed with that workload's own inputs or not at all. */
static bool add_case(run *self, const struct spec *spec, json_t *item, ako_error *err)
{
    json_auto_t *shape = shape_of(spec, item), *inputs = json_pack("[O]", item);
    if (!g_str_equal(entry_text(item, "op"), spec->op))
        return fail(err, AKO_BAD_INPUT, "it is for %s, and the spec is of %s",
                    entry_text(item, "op"), spec->op);
    if (entry_get(item, "missing"))
        return fail(err, AKO_BAD_INPUT, "%s is in no folder above the workloads; fetch it",
                    entry_text(item, "missing"));
    if (!shape)
        return fail(err, AKO_BAD_INPUT, "an axis is 0, or has no size; take the workload out");
    json_object_set(item, "shape", shape);
    g_autofree char *text = spec_shape_text(shape);
    struct agenda_request request = {
        .op = self->op,
        .dtypes = (char *[]){(char *)dtype_info(spec->dtypes[0])->name, NULL},
        .shapes = (char *[]){text, NULL},
        .variant_paths = self->variant_paths,
        .chained = self->options.chained,
        .only_inputs = inputs};
    guint count = self->agenda->items->len;
    return agenda_add(self->agenda, &request, false, err) &&
           (self->agenda->items->len == count + 1 ||
            fail(err, AKO_BAD_INPUT,
                 "a workload cannot choose among the spec's options; keep one choice of each"));
}

static bool add_cases(run *self, const char *path, const json_t *cases, ako_error *err)
{
    g_autoptr(spec_t) spec = spec_load(self->op, (const char *const *)self->variant_paths, err);
    if (!spec)
        return false;
    if (!spec->variants->len)
        return fail(err, AKO_BAD_INPUT,
                    "%s has no kernel; add one under 'variants', or with --variant", spec->op);
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (!add_case(self, spec, json_array_get(cases, i), err))
            return fail_within(err, "%s: the workload %s: ", path,
                               entry_text(json_array_get(cases, i), "name"));
    return true;
}

static void print_records(const struct benchmark *benchmark, const json_t *item,
                          const json_t *result, ako_error *failure)
{
    const json_t *candidates = entry_get(result, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        if (candidate == entry_reference(result) ||
            g_str_equal(entry_text(candidate, "verdict"), "skipped"))
            continue;
        json_auto_t *record =
            benchmark->write_record(entry_get(item, "workload"), result, candidate);
        json_dumpf(record, stdout, 0);
        putchar('\n');
        if (entry_is_rejected(candidate) && !failure->status)
            error_set(failure, AKO_CHECK_FAILED, "a candidate was rejected; its record says why");
    }
    fflush(stdout);
}

/* A workload that is too large for the device does not stop the others. */
static bool trace_all(run *self, const struct benchmark *benchmark, const json_t *cases,
                      ako_error *err)
{
    ako_error failure = {0};
    progress_start(&self->progress, (int)json_array_size(cases));
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const struct agenda_item *item = self->agenda->items->pdata[i];
        run_begin_case(self, item);
        json_auto_t *result = check_case(self->tuner, &item->tuned, err);
        if (!result && !run_add_error(self, item, err))
            return false;
        if (!result) {
            error_set(&failure, err->status, "not every workload was run: %s", err->message);
            continue;
        }
        progress_end_case(&self->progress, run_count_verdicts(result));
        print_records(benchmark, json_array_get(cases, i), result, &failure);
    }
    *err = failure;
    return !failure.status;
}

static bool trace(run *self, const char *name, const char *workloads, ako_error *err)
{
    if (!self->op || !workloads)
        return fail(
            err, AKO_BAD_INPUT,
            "name a spec and its workloads, as in 'ako trace op.yaml --workloads op.jsonl'");
    const struct benchmark *benchmark = import_benchmark(name, err);
    json_auto_t *cases = benchmark ? import_read_cases(benchmark, workloads, err) : NULL;
    self->tuner =
        cases && add_cases(self, workloads, cases, err) ? tuner_open(&self->options, err) : NULL;
    return self->tuner && trace_all(self, benchmark, cases, err);
}

int command_trace(int argc, char **argv)
{
    g_autofree char *workloads = NULL, *name = NULL;
    g_auto(GStrv) only = NULL;
    g_auto(run) self = {.usage = "SPEC",
                        .without = WORDS("dtype", "shape", "shapes", "inputs", "cache", "json")};
    const GOptionEntry flags[] = {
        {"workloads", 0, 0, G_OPTION_ARG_FILENAME, &workloads, "The benchmark's workloads",
         "FILE.jsonl"},
        {"benchmark", 0, 0, G_OPTION_ARG_STRING, &name, "Their format (default: flashinfer-bench)",
         "NAME"},
        {"only", 0, 0, G_OPTION_ARG_STRING_ARRAY, &only, "Just these candidates (repeatable)",
         "VARIANT[:PARAM=V,...]"},
        {0},
    };
    ako_error err = {0};
    if (!run_parse(
            &self, argc, argv,
            "Checks and times each candidate of an imported op at each workload, and prints a\n"
            "FlashInfer-Bench Trace record for each.",
            flags, &err))
        return cli_fail(&err);
    self.options.only = only;
    return trace(&self, name, workloads, &err) ? 0 : cli_fail(&err);
}
