/* ako doctor: what this machine has and lacks. */
#include "base/embed.h"
#include "base/paths.h"
#include "cli/cli.h"
#include "compile/compile.h"
#include "compile/nvrtc.h"
#include "spec/spec.h"
#include "tune/project.h"
#include <stdio.h>

EMBED(probe_source, "cli/doctor.cu");

/* Each examination returns what it found, which the caller g_frees, or NULL with err set. */

static char *examine_ops(ako_error *err)
{
    g_autofree char *folder = paths_shipped("specs");
    g_autoptr(GPtrArray) ops = spec_list_shipped();
    if (ops->len)
        return g_strdup_printf("%u in %s", ops->len, folder);
    error_set(err, AKO_UNAVAILABLE, "none in %s; keep bin/ako and share/ako side by side", folder);
    return NULL;
}

static char *examine_cache(const char *path, ako_error *err)
{
    struct cache *cache = project_open_cache(path, false, err);
    char *found = NULL;
    if (cache && cache_check_writable(cache, err)) {
        size_t count = json_array_size(cache_entries(cache));
        found = g_strdup_printf("%zu decision%s in %s", count, count == 1 ? "" : "s",
                                cache_path(cache));
    }
    if (cache)
        cache_free(cache);
    return found;
}

static char *examine_nvrtc(ako_error *err)
{
    const struct toolkit *toolkit = nvrtc_load(err);
    return toolkit
               ? g_strdup_printf("%d.%d at %s", toolkit->major, toolkit->minor, toolkit->library)
               : NULL;
}

/* Returns the probe's plan, which the caller owns, or NULL with err set. */
static json_t *compile_probe(const struct device_info *target, ako_error *err)
{
    struct compiler *compiler = compiler_open(target, err);
    if (!compiler)
        return NULL;
    json_auto_t *launch = json_pack("{s[{ss}]}", "steps", "kernel", "kernel");
    struct variant probe = {.path = "doctor.cu", .source = (char *)probe_source, .launch = launch};
    struct build *build = compiler_submit(compiler, &probe, NULL, NULL, NULL);
    enum build_outcome outcome;
    bool is_built = build_wait(build, &outcome, err) &&
                    (outcome == BUILD_OK || fail(err, AKO_UNAVAILABLE, "%s cannot compile: %s",
                                                 compiler_version(compiler), build_log(build)));
    json_t *plan = is_built ? build_plan(build) : NULL;
    compiler_close(compiler);
    return plan;
}

static bool launch_probe(struct device *device, void *function, ako_error *err)
{
    const struct device_ops *ops = device->ops;
    struct buffer buffer = {0};
    int question = 41, answer = 0;
    if (!ops->allocate(device, sizeof answer, &buffer, err))
        return false;
    struct launch launch = {function, {1, 1, 1}, {1, 1, 1}, .cluster = {1, 1, 1}};
    launch_push(&launch, &buffer.address, sizeof buffer.address);
    launch_push(&launch, &question, sizeof question);
    bool has_run = ops->launch(device, &launch, err) &&
                   ops->read(device, &answer, buffer.address, sizeof answer, err);
    ops->release(device, &buffer);
    return has_run &&
           (answer == question + 1 ||
            fail(err, AKO_UNAVAILABLE, "a test kernel gave %d, not %d", answer, question + 1));
}

static bool run_probe(struct device *device, ako_error *err)
{
    json_auto_t *plan = compile_probe(&device->info, err);
    const char *binary, *symbol;
    if (json_unpack(plan, "{ss s[{ss}]}", "binary", &binary, "steps", "symbol", &symbol) != 0)
        return false;
    g_autofree char *path = store_binary_path(binary);
    void *module, *function;
    if (!device->ops->start(device, err) || !device->ops->load(device, path, &module, err))
        return false;
    bool works = device->ops->function(device, module, symbol, &function, err) &&
                 launch_probe(device, function, err);
    device->ops->unload(device, module);
    return works;
}

static char *describe_device(const struct device_info *info)
{
    if (info->emulated)
        return g_strdup("ran a test kernel; checks are real here, and times emulated");
    return g_strdup_printf("%s, sm_%d, %d SMs, %.0f GiB, driver for CUDA %s; ran a test kernel",
                           info->name, info->sm, info->sm_count,
                           (double)info->memory_bytes / (1 << 30), info->driver);
}

static char *examine_device(const char *name, ako_error *err)
{
    struct device *device = device_open(name, err);
    if (!device)
        return NULL;
    char *found = run_probe(device, err) ? describe_device(&device->info) : NULL;
    device->ops->close(device);
    return found;
}

static char *examine_program(const char *name, ako_error *err)
{
    char *path = g_find_program_in_path(name);
    if (!path)
        error_set(err, AKO_UNAVAILABLE, "not on the PATH; only profiling needs it");
    return path;
}

static void note(json_t *checks, const char *name, bool is_needed, char *found,
                 const ako_error *err)
{
    g_autofree char *detail = g_utf8_make_valid(found ? found : err->message, -1);
    json_array_append_new(checks, json_pack("{ss sb sb ss}", "name", name, "ok", found != NULL,
                                            "needed", is_needed, "detail", detail));
    g_free(found);
}

static json_t *examine(const char *device, const char *cache)
{
    json_t *checks = json_array();
    ako_error err;
    note(checks, "ops", true, examine_ops(&err), &err);
    note(checks, "cache", true, examine_cache(cache, &err), &err);
    note(checks, "nvrtc", true, examine_nvrtc(&err), &err);
    note(checks, device ? device : "cuda", true, examine_device(device ? device : "cuda", &err),
         &err);
    if (!device) {
        note(checks, "cpu", false, examine_device("cpu", &err), &err);
        note(checks, "ncu", false, examine_program("ncu", &err), &err);
        note(checks, "compute-sanitizer", false, examine_program("compute-sanitizer", &err), &err);
    }
    return checks;
}

/* Prints a line for each check, if asked. Returns whether all that is needed is there. */
static bool review(const json_t *checks, bool prints)
{
    bool is_ready = true;
    for (size_t i = 0; i < json_array_size(checks); i++) {
        const char *name, *detail;
        int ok, needed;
        json_unpack(json_array_get(checks, i), "{ss sb sb ss}", "name", &name, "ok", &ok, "needed",
                    &needed, "detail", &detail);
        is_ready &= ok || !needed;
        if (prints)
            printf("%-8s %-17s  %s\n", ok ? "ok" : needed ? "MISSING" : "optional", name, detail);
    }
    return is_ready;
}

int command_doctor(int argc, char **argv)
{
    g_autofree char *device = NULL, *cache = NULL;
    gboolean as_json = false;
    const GOptionEntry flags[] = {
        {"device", 0, 0, G_OPTION_ARG_STRING, &device, "Ask only what this device needs",
         "cuda[:N]|cpu"},
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &cache, "The cache of decisions", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    ako_error err;
    int ordinal;
    if (!cli_parse(
            &argc, &argv, NULL,
            "Says what this machine has and lacks, by compiling and running a small kernel.\n"
            "The exit status is 3 if it cannot tune on the device.",
            flags, 0, &err) ||
        (device && !device_parse_name(device, &ordinal, &err)))
        return cli_fail(&err);
    json_auto_t *checks = examine(device, cache);
    bool is_ready = review(checks, !as_json);
    json_auto_t *result = json_pack("{sb sO}", "ready", is_ready, "checks", checks);
    if (as_json)
        cli_print_json(result);
    return is_ready ? 0 : AKO_UNAVAILABLE;
}
