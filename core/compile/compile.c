/* The queue of builds. Each thread of the pool looks in the store, or waits on one process. */
#include "compile/compile.h"
#include "base/child.h"
#include "base/paths.h"
#include "compile/headers.h"
#include "compile/host.h"
#include "compile/job.h"
#include "compile/nvrtc.h"
#include "compile/source.h"
#include "compile/store.h"
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

enum { STORE_FORMAT = 1, DEFAULT_TIMEOUT_S = 60, MAX_DEFAULT_PROCESSES = 32, OLDEST_SM = 80 };
/* How soon a waiting thread sees that the compiler is closing. */
static const double SLICE_S = 0.01;

struct compiler {
    int sm;
    bool emulated;
    char *version;
    char *identity; /* all but the candidate that decides a binary's bytes */
    double timeout_s;
    int process_count;
    GThreadPool *threads;
    GAsyncQueue *idle_children;
    atomic_bool is_closing;
    GMutex lock;        /* over `builds` and each build's `is_done` */
    GCond finished;     /* some build is done */
    GHashTable *builds; /* by all that goes into the plan */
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
    for (size_t i = 0; i < json_array_size(steps); i++)
        json_object_update(json_array_get(steps, i), json_array_get(kernels, i));
}

static void take_answer(struct build *build, const json_t *answer)
{
    if (json_object_get(answer, "record")) {
        take_record(build, json_object_get(answer, "record"));
    } else if (json_object_get(answer, "log")) {
        bool unsupported = json_is_true(json_object_get(answer, "unsupported"));
        build->outcome = unsupported ? BUILD_UNSUPPORTED : BUILD_ERROR;
        build->log = g_strdup(json_string_value(json_object_get(answer, "log")));
    } else {
        build->error = job_unpack_bytes(json_object_get(answer, "error"));
    }
}

/* Counts slices, not the clock, so that time spent suspended is not held against a candidate. */
static enum child_outcome await_answer(struct compiler *compiler, struct child *child,
                                       json_t **answer, ako_error *err)
{
    enum child_outcome outcome = CHILD_TIMED_OUT;
    for (int64_t slice = 0; outcome == CHILD_TIMED_OUT && !compiler->is_closing &&
                            (double)slice * SLICE_S < compiler->timeout_s;
         slice++)
        outcome = child_receive(child, SLICE_S, answer, err);
    return outcome;
}

static struct child *take_child(struct compiler *compiler, ako_error *err)
{
    struct child *child = g_async_queue_try_pop(compiler->idle_children);
    g_autofree char *program = paths_program();
    return child ? child : child_start((const char *[]){program, "internal-compile", NULL}, err);
}

static void compile_in_child(struct compiler *compiler, struct build *build)
{
    ako_error err;
    struct child *child = take_child(compiler, &err);
    if (!child) {
        build->error = g_strdup(err.message);
        return;
    }
    child_send(child, build->job);
    json_auto_t *answer = NULL;
    enum child_outcome outcome = await_answer(compiler, child, &answer, &err);
    if (outcome == CHILD_ANSWERED) {
        take_answer(build, answer);
        g_async_queue_push(compiler->idle_children, child);
        return;
    }
    child_stop(child);
    build->outcome = outcome == CHILD_DIED ? BUILD_ERROR : BUILD_TIMEOUT;
    build->log =
        outcome == CHILD_DIED
            ? g_strdup_printf("the compiler's process ended: %s", err.message)
            : g_strdup_printf("compiling took over %g s; AKO_COMPILE_TIMEOUT sets the limit",
                              compiler->timeout_s);
}

static void run_build(void *item, void *pool_data)
{
    struct build *build = item;
    struct compiler *compiler = pool_data;
    json_auto_t *record = store_find(json_string_value(json_object_get(build->job, "key")));
    if (record)
        take_record(build, record);
    else
        compile_in_child(compiler, build);
    g_clear_pointer(&build->job, json_decref);
    g_mutex_lock(&compiler->lock);
    build->is_done = true;
    g_cond_broadcast(&compiler->finished);
    g_mutex_unlock(&compiler->lock);
}

/* Leaves *value alone if the variable is not set. */
static bool read_setting(const char *name, double least, double *value, ako_error *err)
{
    const char *text = g_getenv(name);
    if (!text || !*text)
        return true;
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    return (!*end && *value >= least) ||
           fail(err, AKO_BAD_INPUT, "%s is '%s'; set it to a number from %g up", name, text, least);
}

static bool read_settings(struct compiler *compiler, ako_error *err)
{
    cpu_set_t cores;
    double jobs = sched_getaffinity(0, sizeof cores, &cores) == 0
                      ? MIN(CPU_COUNT(&cores), MAX_DEFAULT_PROCESSES)
                      : MAX_DEFAULT_PROCESSES;
    compiler->timeout_s = DEFAULT_TIMEOUT_S;
    if (!read_setting("AKO_JOBS", 1, &jobs, err))
        return false;
    compiler->process_count = (int)MIN(jobs, CPU_SETSIZE);
    return read_setting("AKO_COMPILE_TIMEOUT", SLICE_S, &compiler->timeout_s, err);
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
    compiler->idle_children = g_async_queue_new_full((GDestroyNotify)child_stop);
    g_mutex_init(&compiler->lock);
    g_cond_init(&compiler->finished);
    if (!read_settings(compiler, err) || !identify(compiler, target, err)) {
        compiler_close(compiler);
        return NULL;
    }
    json_object_seed(0);
    compiler->threads =
        g_thread_pool_new(run_build, compiler, compiler->process_count, false, NULL);
    return compiler;
}

void compiler_close(struct compiler *compiler)
{
    if (!compiler)
        return;
    compiler->is_closing = true;
    if (compiler->threads)
        g_thread_pool_free(compiler->threads, true, true);
    g_async_queue_unref(compiler->idle_children);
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
    return compiler->process_count;
}

/* No path goes into a key, so a project that is moved or copied keeps its binaries. */
static char *store_key(const struct compiler *compiler, const struct variant *variant,
                       const char *pathless_source)
{
    json_auto_t *flags = job_pack_list(variant->flags);
    g_autofree char *flags_text = json_dumps(flags, JSON_COMPACT);
    g_autofree char *text =
        g_strjoin("\n", compiler->identity, variant->hash, flags_text, pathless_source, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

static json_t *make_job(const struct compiler *compiler, const struct variant *variant,
                        const char *key, const char *source)
{
    return json_pack(
        "{ss si sb so so so so}", "key", key, "sm", compiler->sm, "emulated", compiler->emulated,
        "source", job_pack_bytes(source), "kernels", source_kernels(variant), "include_folders",
        job_pack_list(variant->include_folders), "flags", job_pack_list(variant->flags));
}

struct build *compiler_submit(struct compiler *compiler, const struct variant *variant,
                              const json_t *params, const struct signature *signature,
                              const struct call *call)
{
    g_autofree char *pathless_source = source_assemble(variant, "", params, signature, call);
    g_autofree char *key = store_key(compiler, variant, pathless_source);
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
                            .job = make_job(compiler, variant, key, source),
                            .plan = json_deep_copy(variant->launch)};
    json_object_set_new(build->plan, "params", params ? json_deep_copy(params) : json_object());
    g_hash_table_insert(compiler->builds, g_steal_pointer(&name), build);
    g_thread_pool_push(compiler->threads, build, NULL);
    return build;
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
