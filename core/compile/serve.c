/* One process of the pool: jobs in, answers out (see job.h). */
#include "base/child.h"
#include "compile/compile.h"
#include "compile/headers.h"
#include "compile/host.h"
#include "compile/job.h"
#include "compile/nvrtc.h"
#include "compile/scratch.h"
#include "compile/skew.h"
#include "compile/store.h"
#include "spec/text.h"
#include <malloc.h>
#include <sys/resource.h>

enum { NICENESS = 5 };

/* The host compiler reads headers only from files. Returns the folder, or NULL with err set. */
static const char *own_include_folder(ako_error *err)
{
    static char *folder;
    g_autofree char *within = g_build_filename("include", headers_get()->hash, NULL);
    g_autofree char *name = g_build_filename(within, HEADER_DTYPE_NAME, NULL);
    if (!folder && store_write(name, headers_dtype_text(), strlen(headers_dtype_text()), err))
        folder = store_path(within);
    return folder;
}

/* Whether code may order memory in a branch that the host compiler does not see. */
static bool has_unseen_fences(const char *text)
{
    return strstr(text, "AKO_CPU") &&
           g_regex_match_simple("[._](release|acq_rel|seq_cst)|membar|fence\\.", text, G_REGEX_RAW,
                                0);
}

/* The caller g_frees it. */
static char *source_for_host(const char *source, const json_t *job)
{
    g_auto(GStrv) paths = job_unpack_list(json_object_get(job, "headers"));
    g_autoptr(GString) all = g_string_new(source);
    for (char **path = paths; *path; path++) {
        g_autoptr(GString) text = text_read_bytes(*path, MAX_SOURCE_MIB, NULL);
        g_string_append(all, text ? text->str : "");
    }
    return g_strconcat(source, has_unseen_fences(all->str) ? "AKO_HOST_UNSEEN_FENCES\n" : "", NULL);
}

/* Replaces the binary and symbols of what NVRTC has accepted by the host compiler's. */
static bool compile_for_host(const struct unit *unit, const json_t *job, struct unit_result *result,
                             ako_error *err)
{
    const char *own_folder = own_include_folder(err);
    if (!own_folder)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, own_folder);
    g_strv_builder_addv(builder, (const char **)unit->include_folders);
    g_auto(GStrv) folders = g_strv_builder_end(builder);
    for (size_t i = 0; i < json_array_size(result->kernels); i++)
        json_object_set_new(json_array_get(result->kernels, i), "symbol",
                            json_sprintf("ako_entry_%zu", i));
    g_clear_pointer(&result->binary, g_bytes_unref);
    g_autofree char *source = source_for_host(unit->source, job);
    return host_compile(source, unit->kernels, (const char *const *)folders, unit->flags,
                        &result->binary, &result->log, err);
}

/* A header saved since the variant was read would file the binary under another text's key. */
static bool check_headers(const json_t *job, ako_error *err)
{
    g_auto(GStrv) paths = job_unpack_list(json_object_get(job, "headers"));
    g_auto(GStrv) hashes = job_unpack_list(json_object_get(job, "header_hashes"));
    for (int i = 0; paths[i]; i++) {
        g_autoptr(GString) text = text_read_bytes(paths[i], MAX_SOURCE_MIB, NULL);
        g_autofree char *hash = text ? variant_header_hash(text) : NULL;
        if (g_strcmp0(hash, hashes[i]) != 0)
            return fail(err, AKO_UNAVAILABLE, "%s changed while ako was running; run it again",
                        paths[i]);
    }
    return true;
}

static json_t *answer_unit(const struct unit *unit, const json_t *job, struct unit_result *result)
{
    ako_error err;
    *result =
        json_is_true(json_object_get(job, "skewed")) ? skew_compile(unit) : nvrtc_compile(unit);
    bool suits_gpu = result->binary != NULL;
    if ((suits_gpu && unit->check_only && !compile_for_host(unit, job, result, &err)) ||
        !check_headers(job, &err))
        return job_error_answer(&err);
    if (!result->binary)
        return job_failure_answer(suits_gpu ? BUILD_UNSUPPORTED : BUILD_ERROR, result->log);
    const char *key = json_string_value(json_object_get(job, "key"));
    json_t *record = store_add(key, result->binary, result->kernels, &err);
    return record ? json_pack("{so}", "record", record) : job_error_answer(&err);
}

static json_t *answer_job(const json_t *job)
{
    g_autofree char *source = job_unpack_bytes(json_object_get(job, "source"));
    g_auto(GStrv) kernels = job_unpack_list(json_object_get(job, "kernels"));
    g_auto(GStrv) folders = job_unpack_list(json_object_get(job, "include_folders"));
    g_auto(GStrv) flags = job_unpack_list(json_object_get(job, "flags"));
    struct unit unit = {.source = source,
                        .kernels = (const char *const *)kernels,
                        .include_folders = (const char *const *)folders,
                        .flags = (const char *const *)flags,
                        .sm = (int)json_integer_value(json_object_get(job, "sm")),
                        .check_only = json_is_true(json_object_get(job, "emulated"))};
    struct unit_result result = {0};
    json_t *answer = answer_unit(&unit, job, &result);
    unit_result_clear(&result);
    return answer;
}

/* NVRTC builds and frees tens of megabytes for each unit. Keeping them saves the page faults. */
static void keep_freed_memory(void)
{
    enum { KEPT_BYTES = 512 << 20, LARGEST_IN_HEAP_BYTES = 32 << 20 };
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP_BYTES);
}

int compiler_serve(void)
{
    keep_freed_memory();
    child_attach();
    /* The process that feeds the GPU comes first. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    /* Past a file size limit a write must fail, and not pass for the candidate's crash. */
    signal(SIGXFSZ, SIG_IGN);
    ako_error err;
    bool is_ready = scratch_enter(&err) && nvrtc_load(&err);
    json_auto_t *greeting = job_greeting();
    child_write(greeting);
    for (json_t *job; (job = child_read()); json_decref(job)) {
        json_auto_t *answer = is_ready ? answer_job(job) : job_error_answer(&err);
        child_write(answer);
    }
    return 0;
}
