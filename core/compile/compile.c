/* The queue of builds. A thread for each looks in the store, or else waits on the pool. */
#include "compile/compile.h"
#include "compile/headers.h"
#include "compile/host.h"
#include "compile/job.h"
#include "compile/nvrtc.h"
#include "compile/pool.h"
#include "compile/skew.h"
#include "compile/source.h"
#include "compile/store.h"
#include <inttypes.h>

enum { STORE_FORMAT = 2, OLDEST_SM = 80 };

struct compiler {
    int sm;
    bool emulated;
    char *version;
    char *identity; /* all but the candidate that decides a binary's bytes */
    struct pool *pool;
    GThreadPool *threads;
    GMutex lock;        /* over `builds`, `unfinished` and each build's `is_done` */
    GCond finished;     /* some build is done */
    GHashTable *builds; /* by all that goes into the plan */
    int unfinished;
};

struct build {
    struct compiler *compiler;
    json_t *job;
    json_t *plan; /* whole once the build is BUILD_OK */
    bool is_done;
    enum build_outcome outcome;
    char *log;
    char *error; /* nothing can be compiled or stored */
};

static void build_free(void *data)
{
    struct build *build = data;
    json_decref(build->job);
    json_decref(build->plan);
    g_free(build->log);
    g_free(build->error);
    g_free(build);
}

static void take_record(struct build *build, const json_t *record)
{
    json_object_set(build->plan, "binary", json_object_get(record, "binary"));
    const json_t *steps = json_object_get(build->plan, "steps");
    const json_t *kernels = json_object_get(record, "kernels");
    for (size_t i = 0, kernel = 0; i < json_array_size(steps); i++)
        if (!json_object_get(json_array_get(steps, i), "library"))
            json_object_update(json_array_get(steps, i), json_array_get(kernels, kernel++));
}

static void take_answer(struct build *build, const json_t *answer)
{
    if (json_object_get(answer, "record")) {
        take_record(build, json_object_get(answer, "record"));
    } else if (json_object_get(answer, "log")) {
        build->outcome = json_integer_value(json_object_get(answer, "outcome"));
        build->log = g_strdup(json_string_value(json_object_get(answer, "log")));
    } else {
        build->error = job_unpack_bytes(json_object_get(answer, "error"));
    }
}

static void run_build(void *item, void *pool_data)
{
    struct build *build = item;
    struct compiler *compiler = pool_data;
    json_auto_t *record = store_find(json_string_value(json_object_get(build->job, "key")));
    json_auto_t *answer =
        record ? json_pack("{sO}", "record", record) : pool_run(compiler->pool, build->job);
    take_answer(build, answer);
    g_clear_pointer(&build->job, json_decref);
    g_mutex_lock(&compiler->lock);
    build->is_done = true;
    compiler->unfinished--;
    g_cond_broadcast(&compiler->finished);
    g_mutex_unlock(&compiler->lock);
}

static bool identify(struct compiler *compiler, const struct device_info *target, ako_error *err)
{
    const struct toolkit *toolkit = nvrtc_load(err);
    if (!toolkit || !nvrtc_check_target(compiler->sm, target->emulated ? "" : target->driver, err))
        return false;
    compiler->version = target->emulated
                            ? host_compiler_version()
                            : g_strdup_printf("nvrtc %d.%d", toolkit->major, toolkit->minor);
    if (!compiler->version)
        return fail(err, AKO_UNAVAILABLE, "the CPU device needs a C++ compiler; install g++");
    compiler->identity = g_strdup_printf(
        "%d %s %" PRId64 " sm_%d %s %s", STORE_FORMAT, compiler->version, toolkit->library_bytes,
        compiler->sm, headers_get()->hash, target->emulated ? host_shim_hash() : "");
    return true;
}

struct compiler *compiler_open(const struct device_info *target, ako_error *err)
{
    struct compiler *compiler = g_new0(struct compiler, 1);
    compiler->emulated = target->emulated;
    compiler->sm = target->emulated ? MAX(target->sm, OLDEST_SM) : target->sm;
    compiler->builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, build_free);
    compiler->pool = pool_open(err);
    g_mutex_init(&compiler->lock);
    g_cond_init(&compiler->finished);
    if (!compiler->pool || !identify(compiler, target, err)) {
        compiler_close(compiler);
        return NULL;
    }
    json_object_seed(0); /* before any thread needs it */
    compiler->threads =
        g_thread_pool_new(run_build, compiler, pool_width(compiler->pool), false, NULL);
    return compiler;
}

void compiler_close(struct compiler *compiler)
{
    if (!compiler)
        return;
    if (compiler->threads) {
        pool_interrupt(compiler->pool);
        g_thread_pool_free(compiler->threads, true, true);
    }
    pool_close(compiler->pool);
    g_hash_table_unref(compiler->builds);
    g_mutex_clear(&compiler->lock);
    g_cond_clear(&compiler->finished);
    g_free(compiler->version);
    g_free(compiler->identity);
    g_free(compiler);
}

const char *compiler_version(const struct compiler *compiler)
{
    return compiler->version;
}

int compiler_process_count(const struct compiler *compiler)
{
    return pool_width(compiler->pool);
}

/* No path goes into a key, so a project that is moved or copied keeps its binaries. */
static char *store_key(const struct compiler *compiler, const struct variant *variant,
                       const char *pathless_source, bool skewed)
{
    g_autofree char *skew = skewed ? skew_identity() : NULL;
    json_auto_t *flags = job_pack_list(variant->flags);
    g_autofree char *flags_text = json_dumps(flags, JSON_COMPACT);
    g_autofree char *text =
        g_strjoin("\n", compiler->identity, variant->hash, flags_text, pathless_source, skew, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static json_t *make_job(const struct compiler *compiler, const struct variant *variant,
                        const char *key, const char *source, bool skewed)
{
    json_t *job = json_pack("{ss si sb sb}", "key", key, "sm", compiler->sm, "emulated",
                            compiler->emulated, "skewed", skewed);
    json_object_set_new(job, "source", job_pack_bytes(source));
    json_object_set_new(job, "kernels", source_kernels(variant));
    json_object_set_new(job, "include_folders", job_pack_list(variant->include_folders));
    json_object_set_new(job, "flags", job_pack_list(variant->flags));
    json_object_set_new(job, "headers", job_pack_list(variant->headers));
    json_object_set_new(job, "header_hashes", job_pack_list(variant->header_hashes));
    return job;
}

static struct build *submit(struct compiler *compiler, const struct variant *variant,
                            const json_t *params, const struct signature *signature,
                            const struct call *call, bool skewed)
{
    g_autofree char *pathless_source = source_assemble(variant, "", params, signature, call);
    g_autofree char *key = store_key(compiler, variant, pathless_source, skewed);
    const char *path = variant->path ? variant->path : "source";
    g_autofree char *launch = json_dumps(variant->launch, JSON_COMPACT);
    g_autofree char *name = g_strjoin("\n", key, path, launch, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&compiler->lock);
    struct build *build = g_hash_table_lookup(compiler->builds, name);
    if (build)
        return build;
    g_autofree char *source = source_assemble(variant, path, params, signature, call);
    build = g_new(struct build, 1);
    *build = (struct build){.compiler = compiler,
                            .job = make_job(compiler, variant, key, source, skewed),
                            .plan = json_deep_copy(variant->launch)};
    json_object_set_new(build->plan, "params", params ? json_deep_copy(params) : json_object());
    g_hash_table_insert(compiler->builds, g_steal_pointer(&name), build);
    compiler->unfinished++;
    g_thread_pool_push(compiler->threads, build, NULL);
    return build;
}

struct build *compiler_submit(struct compiler *compiler, const struct variant *variant,
                              const json_t *params, const struct signature *signature,
                              const struct call *call)
{
    return submit(compiler, variant, params, signature, call, false);
}

struct build *compiler_submit_skewed(struct compiler *compiler, const struct variant *variant,
                                     const json_t *params, const struct signature *signature,
                                     const struct call *call)
{
    return submit(compiler, variant, params, signature, call, true);
}

bool compiler_has_room(struct compiler *compiler)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&compiler->lock);
    return compiler->unfinished < pool_width(compiler->pool);
}

bool build_is_done(struct build *build)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&build->compiler->lock);
    return build->is_done;
}

bool build_wait(struct build *build, enum build_outcome *outcome, ako_error *err)
{
    struct compiler *compiler = build->compiler;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&compiler->lock);
    if (!build->is_done)
        g_thread_pool_move_to_front(compiler->threads, build);
    while (!build->is_done)
        g_cond_wait(&compiler->finished, &compiler->lock);
    *outcome = build->outcome;
    return !build->error || fail(err, AKO_UNAVAILABLE, "%s", build->error);
}

const char *build_log(const struct build *build)
{
    return build->log ? build->log : "";
}

json_t *build_plan(const struct build *build)
{
    return json_deep_copy(build->plan);
}
