/* FlashInfer-Bench's Trace records: workloads coming in, and evaluations going out. */
#include "cache/entry.h"
#include "import/flashinfer.h"
#include "report/words.h"
#include "spec/text.h"

/* Paths start at the root of the trace set, which is some folder above the workloads. */
static char *find_blob(const char *workloads, const char *path)
{
    g_autofree char *folder = text_absolute_path(workloads);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        g_autofree char *file = g_canonicalize_filename(path, *folder ? folder : "/");
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return g_utf8_make_valid(file, -1);
    }
    return NULL;
}

static bool read_input(const char *name, const json_t *input, const char *workloads, json_t *item,
                       ako_error *err)
{
    const char *type = entry_text(input, "type"), *path = entry_text(input, "path");
    json_auto_t *value = json_deep_copy(entry_get(input, "value"));
    /* A kernel takes fp32, so values that differ only in their digits are one. */
    json_real_set(value, (float)json_real_value(value));
    if (g_str_equal(type, "scalar") && (json_is_number(value) || json_is_boolean(value))) {
        json_object_set_new(entry_get(item, "scalars"), name,
                            json_is_number(value) ? json_incref(value)
                                                  : json_integer(json_is_true(value)));
        return true;
    }
    if (!g_str_equal(type, "safetensors") || !*path || !*entry_text(input, "tensor_key"))
        return g_str_equal(type, "random") ||
               fail(err, AKO_BAD_INPUT,
                    "the input '%s' must be \"random\", a \"scalar\" with a \"value\", or "
                    "\"safetensors\" with a \"path\" and a \"tensor_key\"",
                    name);
    g_autofree char *file = find_blob(workloads, path), *shown = import_plain(path);
    if (file)
        json_object_set_new(
            entry_get(item, "tensors"), name,
            json_pack("{ss ss}", "file", file, "key", entry_text(input, "tensor_key")));
    else
        json_object_set_new(item, "missing", json_string(shown));
    return true;
}

static json_t *read_case(const json_t *trace, const char *path, ako_error *err)
{
    if (!*entry_text(trace, "definition") || !*entry_text(trace, "workload.uuid") ||
        !json_is_object(entry_get(trace, "workload.axes")) ||
        !json_is_object(entry_get(trace, "workload.inputs"))) {
        error_set(err, AKO_BAD_INPUT,
                  "this is no FlashInfer-Bench workload, which has a \"definition\", and a "
                  "\"workload\" with \"uuid\", \"axes\" and \"inputs\"");
        return NULL;
    }
    g_autofree char *op = import_name(entry_text(trace, "definition"));
    g_autofree char *uuid = import_plain(entry_text(trace, "workload.uuid"));
    json_auto_t *item =
        json_pack("{ss ss s{} s{} s{}}", "op", op, "name", uuid, "shape", "tensors", "scalars");
    const char *key;
    json_t *value;
    json_object_foreach(entry_get(trace, "workload.axes"), key, value)
    {
        g_autofree char *axis = import_name(key);
        json_object_set(entry_get(item, "shape"), axis, value);
    }
    json_object_foreach(entry_get(trace, "workload.inputs"), key, value)
    {
        g_autofree char *name = import_name(key);
        if (!read_input(name, value, path, item, err))
            return NULL;
    }
    return json_incref(item);
}

static const char *status_of(const json_t *candidate)
{
    const char *const *words = WORDS("ok", "PASSED", "wrong", "INCORRECT_NUMERICAL",
                                     "compile_error", "COMPILE_ERROR", "timeout", "TIMEOUT");
    for (; *words; words += 2)
        if (g_str_equal(words[0], entry_text(candidate, "verdict")))
            return words[1];
    return "RUNTIME_ERROR";
}

/* The checker counts a NaN or an infinity as a vast error. */
static json_t *error_figure(const json_t *candidate, const char *key)
{
    double error = entry_number(candidate, key);
    return error < 1e30 ? json_real(error) : json_string("Infinity");
}

static json_t *describe_correctness(const json_t *candidate)
{
    return json_pack(
        "{so so s{sO* sO*}}", "max_absolute_error", error_figure(candidate, "error_absolute"),
        "max_relative_error", error_figure(candidate, "error_relative"), "extra", "ako_error_ulps",
        entry_get(candidate, "error_ulps"), "ako_error_share", entry_get(candidate, "error_share"));
}

static json_t *describe_performance(const json_t *result, const json_t *candidate)
{
    double time_us = entry_time_us(candidate),
           reference_us = entry_number(result, "origin.pytorch_us");
    json_t *performance = json_pack("{sf}", "latency_ms", time_us / 1000);
    if (reference_us > 0 && time_us > 0)
        json_object_update_new(performance,
                               json_pack("{sf sf}", "reference_latency_ms", reference_us / 1000,
                                         "speedup_factor", reference_us / time_us));
    return performance;
}

static json_t *write_record(const json_t *trace, const json_t *result, const json_t *candidate)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format_iso8601(now),
                    *solution = words_candidate(candidate);
    const char *status = status_of(candidate);
    bool passed = g_str_equal(status, "PASSED");
    json_t *environment =
        json_pack("{ss s{ss ss ss}}", "hardware", entry_text(result, "key.device"), "libs", "ako",
                  AKO_VERSION, "compiler", entry_text(result, "origin.compiler"), "driver",
                  entry_text(result, "origin.driver"));
    json_t *evaluation = json_pack(
        "{ss so ss ss so? so?}", "status", status, "environment", environment, "timestamp",
        timestamp, "log", entry_text(candidate, "reason"), "correctness",
        passed || g_str_equal(status, "INCORRECT_NUMERICAL") ? describe_correctness(candidate)
                                                             : NULL,
        "performance", passed ? describe_performance(result, candidate) : NULL);
    return json_pack("{sO sO ss so}", "definition", entry_get(trace, "definition"), "workload",
                     entry_get(trace, "workload"), "solution", solution, "evaluation", evaluation);
}

const struct benchmark benchmark_flashinfer = {"flashinfer-bench", read_case,
                                               flashinfer_read_problem, write_record};
