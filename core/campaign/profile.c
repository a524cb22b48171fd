#include "campaign/profile.h"
#include "base/paths.h"
#include "cache/entry.h"
#include "campaign/agent.h"
#include "campaign/files.h"
#include "report/table.h"
#include "spec/text.h"

enum { SHOWN_STALLS = 3, SHOWN_LINES = 24 };

#define STALL_PREFIX "smsp__average_warps_issue_stalled_"
#define STALL_SUFFIX "_per_issue_active.ratio"

static const struct {
    const char *metric, *words, *unit;
    double scale;
} METRICS[] = {
    {"gpu__time_duration.sum", "time, alone and with cold caches", " us", 1e-3},
    {"dram__throughput.avg.pct_of_peak_sustained_elapsed", "device memory, of peak", "%", 1},
    {"lts__throughput.avg.pct_of_peak_sustained_elapsed", "L2, of peak", "%", 1},
    {"sm__throughput.avg.pct_of_peak_sustained_elapsed", "multiprocessors, of peak", "%", 1},
    {"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed", "tensor cores, of peak",
     "%", 1},
    {"dram__bytes_read.sum", "read from device memory", " MB", 1e-6},
    {"dram__bytes_write.sum", "written to device memory", " MB", 1e-6},
    {"sm__warps_active.avg.pct_of_peak_sustained_active", "occupancy", "%", 1},
    {"launch__waves_per_multiprocessor", "waves", "", 1},
    {"launch__registers_per_thread", "registers a thread", "", 1},
    {"smsp__inst_executed_op_local_ld.sum", "loads from local memory (spills)", "", 1},
    {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "shared memory bank conflicts", "", 1},
};
static const char *const STALLS[] = {"long_scoreboard",
                                     "short_scoreboard",
                                     "barrier",
                                     "membar",
                                     "wait",
                                     "lg_throttle",
                                     "mio_throttle",
                                     "math_pipe_throttle",
                                     "no_instruction",
                                     "branch_resolving",
                                     "imc_miss",
                                     "sleeping",
                                     "drain"};

static bool is_ncu(const char *tool)
{
    return g_str_equal(tool, "ncu");
}

char *profile_find_program(const char *tool, ako_error *err)
{
    const char *name = is_ncu(tool) ? "ncu" : "compute-sanitizer";
    g_autofree char *in_toolkit =
        g_build_filename(g_getenv("CUDA_HOME") ?: "/usr/local/cuda", "bin", name, NULL);
    char *path = g_find_program_in_path(name) ?: g_find_program_in_path(in_toolkit);
    if (!path)
        error_set(err, AKO_UNAVAILABLE, "%s is not on the PATH; it comes with the CUDA toolkit",
                  name);
    return path;
}

static void append_word(GString *command, const char *before, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(command, "%s%s", before, quoted);
}

/* The card's clocks are left alone. The first launches of the plan's kernels are its first run. */
static void append_ncu_flags(GString *command, const json_t *steps)
{
    g_string_append_printf(command,
                           " --clock-control none --csv --print-units base"
                           " --kernel-name-base mangled --launch-count %zu --metrics ",
                           json_array_size(steps));
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++)
        g_string_append_printf(command, "%s%s", i ? "," : "", METRICS[i].metric);
    for (size_t i = 0; i < G_N_ELEMENTS(STALLS); i++)
        g_string_append_printf(command, "," STALL_PREFIX "%s" STALL_SUFFIX, STALLS[i]);
    g_autoptr(GString) pattern = g_string_new("regex:");
    for (size_t i = 0; i < json_array_size(steps); i++)
        g_string_append_printf(pattern, "%s^%s$", i ? "|" : "",
                               entry_text(json_array_get(steps, i), "symbol"));
    append_word(command, " --kernel-name ", pattern->str);
}

static void append_sanitizer_flags(GString *command, const char *tool, const json_t *steps)
{
    append_word(command, " --tool ", tool);
    g_string_append(command, " --print-limit 2 --show-backtrace device --report-api-errors no");
    for (size_t i = 0; i < json_array_size(steps); i++)
        append_word(command, " --kernel-name kne=", entry_text(json_array_get(steps, i), "symbol"));
}

struct attempt {
    struct profile *profile;
    const char *device;
};

static bool run_script(const char *script, const json_t *plan, void *data, ako_error *err)
{
    const struct attempt *attempt = data;
    struct profile *profile = attempt->profile;
    g_autofree char *tool = profile_find_program(profile->tool, err), *program = paths_program();
    g_autoptr(temporary_folder) folder = tool ? files_make_temporary(g_get_tmp_dir(), err) : NULL;
    if (!folder || !files_write_one(folder, "script", script, err))
        return false;
    g_autoptr(GString) command = g_string_new(NULL);
    append_word(command, "LC_ALL=C ", tool);
    if (is_ncu(profile->tool))
        append_ncu_flags(command, entry_get(plan, "steps"));
    else
        append_sanitizer_flags(command, profile->tool, entry_get(plan, "steps"));
    append_word(command, " ", program);
    append_word(command, " internal-device ", attempt->device);
    g_autofree char *input = g_build_filename(folder, "script", NULL),
                    *log = g_build_filename(folder, "log", NULL);
    struct agent agent = {command->str, .input_path = input, .log_path = log};
    if (!agents_run(&agent, 1, profile->limit_s, err))
        return false;
    profile->log = agent_read_log(log);
    return !agent.timed_out ||
           fail(err, AKO_UNAVAILABLE,
                "%s did not finish in %g s; try a smaller --shape, or raise --time-limit",
                profile->tool, profile->limit_s);
}

bool profile_run(struct tuner *tuner, const struct tune_case *tuned, const char *device,
                 struct profile *profile, ako_error *err)
{
    struct attempt attempt = {profile, device};
    return tune_script(tuner, tuned, run_script, &attempt, err);
}

/* {launch: {"kernel", metric: value}}, from rows that start with a launch's number and end with a
 * metric's name, unit and value. */
static json_t *parse_metrics(const char *log)
{
    g_autoptr(GRegex) row = g_regex_new("^\"(\\d+)\"(?:,\"[^\"]*\"){3},\"([^\"]*)\".*,\"(\\w+__["
                                        "\\w.]+)\",\"[^\"]*\",\"([\\d,.]+)\",*$",
                                        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    json_t *launches = json_object();
    for (g_regex_match(row, log, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) fields = g_match_info_fetch_all(match);
        g_autoptr(GString) digits = g_string_new(fields[4]);
        g_string_replace(digits, ",", "", 0);
        if (!json_object_get(launches, fields[1]))
            json_object_set_new(launches, fields[1],
                                json_pack("{so}", "kernel", files_text(fields[2])));
        json_object_set_new(json_object_get(launches, fields[1]), fields[3],
                            json_real(g_ascii_strtod(digits->str, NULL)));
    }
    return launches;
}

static void append_stalls(GString *out, const json_t *metrics)
{
    double cycles[G_N_ELEMENTS(STALLS)];
    for (size_t i = 0; i < G_N_ELEMENTS(STALLS); i++) {
        g_autofree char *name = g_strconcat(STALL_PREFIX, STALLS[i], STALL_SUFFIX, NULL);
        cycles[i] = json_number_value(json_object_get(metrics, name));
    }
    for (int shown = 0; shown < SHOWN_STALLS; shown++) {
        size_t most = 0;
        for (size_t i = 1; i < G_N_ELEMENTS(STALLS); i++)
            most = cycles[i] > cycles[most] ? i : most;
        if (cycles[most] > 0)
            g_string_append_printf(out, "  stalled on %-23s %.3g cycles an instruction\n",
                                   STALLS[most], cycles[most]);
        cycles[most] = 0;
    }
}

static void append_launch(GString *out, const json_t *metrics)
{
    g_string_append_printf(out, "%s\n", entry_text(metrics, "kernel"));
    for (size_t i = 0; i < G_N_ELEMENTS(METRICS); i++) {
        const json_t *value = json_object_get(metrics, METRICS[i].metric);
        if (value)
            g_string_append_printf(out, "  %-34s %.4g%s\n", METRICS[i].words,
                                   json_number_value(value) * METRICS[i].scale, METRICS[i].unit);
    }
    append_stalls(out, metrics);
}

/* The tool's own lines, which start with '='. */
static char *tool_lines(const char *log)
{
    g_auto(GStrv) lines = g_strsplit(log, "\n", 0);
    GString *own = g_string_new(NULL);
    int shown = 0;
    for (char **line = lines; *line; line++) {
        const char *text =
            *line + (g_str_has_prefix(*line, "========= ") ? strlen("========= ") : 0);
        if (**line != '=' || !text[strspn(text, "= ")] || g_str_equal(text, "COMPUTE-SANITIZER") ||
            (shown++ >= SHOWN_LINES && !strstr(text, "SUMMARY")))
            continue;
        text_append_plain(own, text);
        g_string_append_c(own, '\n');
    }
    return g_string_free(own, false);
}

static bool fail_with_log(const char *tool, const char *log, ako_error *err)
{
    g_autofree char *lines = tool_lines(log);
    if (strstr(log, "ERR_NVGPUCTRPERM"))
        return fail(err, AKO_UNAVAILABLE,
                    "ncu may not read this card's counters (ERR_NVGPUCTRPERM); its administrator "
                    "can allow it");
    return fail(err, AKO_UNAVAILABLE, "%s gave no result; --raw shows all that it wrote:\n%s", tool,
                g_strchomp(lines));
}

bool profile_summarise(const char *tool, const char *log, GString *out, ako_error *err)
{
    if (is_ncu(tool)) {
        json_auto_t *launches = parse_metrics(log);
        for (void *at = json_object_iter(launches); at; at = json_object_iter_next(launches, at))
            append_launch(out, json_object_iter_value(at));
        return json_object_size(launches) || fail_with_log(tool, log, err);
    }
    bool is_clean =
        g_regex_match_simple("^=+ \\w+ SUMMARY: 0 ", log, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    bool found = g_regex_match_simple("^=+ +(at|and \\w+ access at) ", log,
                                      G_REGEX_MULTILINE | G_REGEX_RAW, 0);
    /* A clean summary means nothing unless the worker says that the candidate ran. */
    if (!found && !(is_clean && strstr(log, "{\"records\":")))
        return fail_with_log(tool, log, err);
    g_autofree char *lines = tool_lines(log);
    g_string_append(out, lines);
    return !found || fail(err, AKO_CHECK_FAILED, "%s found a fault", tool);
}
