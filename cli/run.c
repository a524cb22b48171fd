#include "cli/run.h"
#include "cache/entry.h"
#include "report/report.h"
#include "report/table.h"
#include "tune/project.h"

/* JSON readers keep whole numbers exact up to here. */
static const guint64 MAX_SEED = (1ULL << 53) - 1;

static bool set_options(run *self, ako_error *err)
{
    guint64 seed = g_random_int();
    if (self->seed && !g_ascii_string_to_unsigned(self->seed, 10, 0, MAX_SEED, &seed, NULL))
        return fail(err, AKO_BAD_INPUT, "--seed takes a whole number below 2^53, not '%s'",
                    self->seed);
    if (self->timing && !g_str_equal(self->timing, "lone") && !g_str_equal(self->timing, "chained"))
        return fail(err, AKO_BAD_INPUT, "--timing is lone or chained, not '%s'", self->timing);
    self->options = (struct tune_options){.device = self->device ? self->device : "cuda",
                                          .seed = seed,
                                          .chained = g_strcmp0(self->timing, "chained") == 0,
                                          .deterministic = self->deterministic,
                                          .progress = progress_update,
                                          .listener = &self->progress};
    return true;
}

bool run_parse(run *self, int argc, char **argv, const char *summary, const GOptionEntry *own,
               ako_error *err)
{
    const GOptionEntry shared[] = {
        {"dtype", 0, 0, G_OPTION_ARG_STRING_ARRAY, &self->dtypes,
         "Element types (default: all of the op's)", "bf16[,fp16]"},
        {"shape", 0, 0, G_OPTION_ARG_STRING_ARRAY, &self->shapes,
         "A shape; a size may be a range, 1..8192 (repeatable)", "AXIS=N,..."},
        {"shapes", 0, 0, G_OPTION_ARG_STRING_ARRAY, &self->shape_sets,
         "One of the spec's shape sets (default: default)", "SET"},
        {"variant", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->variant_paths,
         "Use this in place of the spec's variants (repeatable)", "FILE"},
        {"inputs", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self->input_paths,
         "Also check on these real inputs, and time with them (repeatable)", "FILE.safetensors"},
        {"device", 0, 0, G_OPTION_ARG_STRING, &self->device, "Where kernels run (default: cuda)",
         "cuda[:N]|cpu"},
        {"timing", 0, 0, G_OPTION_ARG_STRING, &self->timing,
         "Whether neighbouring launches overlap (default: lone)", "lone|chained"},
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &self->cache_path,
         "The cache (default: ako.yaml's, or ~/.ako/kernel_cache.json)", "FILE"},
        {"seed", 0, 0, G_OPTION_ARG_STRING, &self->seed, "Draw the inputs of an earlier run again",
         "N"},
        {"deterministic", 0, 0, G_OPTION_ARG_NONE, &self->deterministic,
         "Admit only kernels that repeat bit for bit", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &self->json, "Print JSON", NULL},
    };
    g_autoptr(GArray) flags = g_array_new(true, true, sizeof(GOptionEntry));
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        if (!self->without || !g_strv_contains(self->without, shared[i].long_name))
            g_array_append_val(flags, shared[i]);
    for (; own && own->long_name; own++)
        g_array_append_vals(flags, own, 1);
    const char *usage = self->usage ? self->usage : "[OP]";
    int operands = (*usage != '\0') + (strchr(usage, ' ') != NULL);
    if (!cli_parse(&argc, &argv, usage, summary, (const GOptionEntry *)flags->data, operands, err))
        return false;
    self->operand = argc > 2 ? argv[2] : NULL;
    self->op = argc > 1 ? argv[1] : NULL;
    self->agenda = agenda_new();
    self->results = json_array();
    return set_options(self, err);
}

bool run_add_cases(const run *self, struct agenda *agenda, bool emulated, ako_error *err)
{
    struct agenda_request request = {self->op,
                                     self->dtypes,
                                     self->shapes,
                                     self->shape_sets,
                                     self->variant_paths,
                                     self->options.chained,
                                     self->input_paths,
                                     NULL};
    if (self->op)
        return agenda_add(agenda, &request, emulated, err);
    if (!project_exists())
        return fail(err, AKO_BAD_INPUT,
                    "name an op or a spec's path, or list ops in " PROJECT_FILE
                    "; 'ako list' shows the shipped ops");
    if (self->dtypes || self->shapes || self->shape_sets || self->variant_paths || self->timing ||
        self->input_paths)
        return fail(
            err, AKO_BAD_INPUT,
            "with no op, " PROJECT_FILE
            " gives the dtypes, shapes, variants and timing; name an op to use those flags");
    return project_add_cases(agenda, emulated, err);
}

bool run_load(run *self, ako_error *err)
{
    if (!run_add_cases(self, self->agenda, g_str_has_prefix(self->options.device, "cpu"), err))
        return false;
    self->cache = project_open_cache(self->cache_path, false, err);
    return self->cache != NULL;
}

bool run_open(run *self, ako_error *err)
{
    self->tuner = run_load(self, err) ? tuner_open(&self->options, err) : NULL;
    return self->tuner != NULL;
}

void run_clear(run *self)
{
    tuner_close(self->tuner);
    g_clear_pointer(&self->agenda, agenda_free);
    g_clear_pointer(&self->cache, cache_free);
    json_decref(self->results);
    g_strfreev(self->dtypes);
    g_strfreev(self->shapes);
    g_strfreev(self->shape_sets);
    g_strfreev(self->variant_paths);
    g_strfreev(self->input_paths);
    g_free(self->device);
    g_free(self->timing);
    g_free(self->cache_path);
    g_free(self->seed);
}

void run_begin_case(run *self, const struct agenda_item *item)
{
    g_autofree char *shape = spec_shape_text(item->tuned.shape);
    g_autofree char *label = g_strdup_printf("%s %s %s", item->tuned.spec->op,
                                             dtype_info(item->tuned.dtype)->name, shape);
    self->options.chained = item->chained;
    progress_begin_case(&self->progress, label);
}

json_t *run_add_result(run *self, const json_t *entry)
{
    json_t *result = json_pack("{ss ss}", "op", entry_text(entry, "key.op"), "dtype",
                               entry_text(entry, "key.dtype"));
    json_object_update_new(result, json_deep_copy(entry));
    size_t i = 0;
    json_t *candidate = NULL;
    json_array_foreach(json_object_get(result, "candidates"), i, candidate)
    {
        g_autofree char *replay = entry_is_rejected(candidate)
                                      ? report_replay_command(self->cache, entry, candidate)
                                      : NULL;
        if (replay)
            json_object_set_new(candidate, "replay", json_string(replay));
    }
    json_array_append_new(self->results, result);
    return result;
}

bool run_add_error(run *self, const struct agenda_item *item, const ako_error *err)
{
    g_autofree char *message = g_utf8_make_valid(err->message, -1);
    bool goes_on = err->status == AKO_NO_MEMORY;
    progress_end_case(&self->progress, g_strdup(goes_on ? message : "stopped"));
    json_array_append_new(self->results,
                          json_pack("{ss ss sO ss s[]}", "op", item->tuned.spec->op, "dtype",
                                    dtype_info(item->tuned.dtype)->name, "shape", item->tuned.shape,
                                    "error", message, "candidates"));
    return goes_on;
}

char *run_count_verdicts(const json_t *entry)
{
    static const char *const verdicts[] = {"ok",      "wrong",         "crashed",
                                           "timeout", "compile_error", "skipped"};
    const json_t *candidates = entry_get(entry, "candidates");
    GString *text = g_string_new("");
    for (size_t kind = 0; kind < G_N_ELEMENTS(verdicts); kind++) {
        int count = 0;
        for (size_t i = 0; i < json_array_size(candidates); i++)
            count +=
                json_array_get(candidates, i) != entry_reference(entry) &&
                g_str_equal(entry_text(json_array_get(candidates, i), "verdict"), verdicts[kind]);
        if (count)
            g_string_append_printf(text, "%s%d %s", text->len ? ", " : "", count, verdicts[kind]);
    }
    if (!text->len)
        g_string_assign(text, "no variants");
    return g_string_free(text, false);
}

static bool is_skipped(const json_t *candidate)
{
    return g_str_equal(entry_text(candidate, "verdict"), "skipped");
}

bool run_tried_a_variant(const json_t *entry)
{
    const json_t *candidates = entry_get(entry, "candidates"), *reference = entry_reference(entry);
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (json_array_get(candidates, i) != reference &&
            !is_skipped(json_array_get(candidates, i)))
            return true;
    return false;
}

void run_print_skipped(const json_t *entry, FILE *stream)
{
    const json_t *candidates = entry_get(entry, "candidates");
    g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
    bool tried = run_tried_a_variant(entry);
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (!is_skipped(json_array_get(candidates, i)))
            g_hash_table_add(done, (char *)entry_text(json_array_get(candidates, i), "variant"));
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        const char *name = entry_text(candidate, "variant");
        /* Beside others that ran, one that is for other shapes is no news. */
        bool is_for_others = tried && g_str_has_prefix(entry_text(candidate, "reason"), "`where`");
        if (is_for_others || !g_hash_table_add(done, (char *)name))
            continue;
        g_auto(GStrv) lines = g_strsplit(entry_text(candidate, "reason"), "\n", 2);
        g_autoptr(GString) why = g_string_new("");
        text_append_plain(why, *lines ? *lines : "");
        fprintf(stream, "  skipped %s: %s\n", name, why->str);
    }
}

void run_print_json(const run *self)
{
    json_auto_t *output = json_pack("{sO}", "results", self->results);
    cli_print_json(output);
}
