#include "compile/pool.h"
#include "base/child.h"
#include "base/paths.h"
#include "compile/job.h"
#include "compile/scratch.h"
#include <math.h>
#include <sched.h>
#include <stdatomic.h>

enum { DEFAULT_TIMEOUT_S = 60, START_TIMEOUT_S = 120, MAX_DEFAULT_WIDTH = 32 };
/* How soon a waiting thread sees an interruption. */
static const double SLICE_S = 0.01;

struct pool {
    int width;
    double timeout_s;
    GAsyncQueue *idle_children;
    atomic_bool is_interrupted, has_started;
};

/* A container that overspends its quota is paused whole, the GPU's worker included. */
static double usable_cores(void)
{
    cpu_set_t cores;
    double count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : INFINITY;
    g_autofree char *limit = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &limit, NULL, NULL))
        return count;
    char *period = NULL;
    double quota = g_ascii_strtod(limit, &period);
    return quota > 0 ? fmin(count, ceil(quota / g_ascii_strtod(period, NULL))) : count;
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

struct pool *pool_open(ako_error *err)
{
    double width = fmin(usable_cores(), MAX_DEFAULT_WIDTH), timeout_s = DEFAULT_TIMEOUT_S;
    if (!read_setting("AKO_JOBS", 1, &width, err) ||
        !read_setting("AKO_COMPILE_TIMEOUT", SLICE_S, &timeout_s, err))
        return NULL;
    struct pool *pool = g_new0(struct pool, 1);
    pool->width = (int)fmin(width, CPU_SETSIZE);
    pool->timeout_s = timeout_s;
    pool->idle_children = g_async_queue_new_full((GDestroyNotify)child_stop);
    return pool;
}

void pool_interrupt(struct pool *pool)
{
    pool->is_interrupted = true;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    g_async_queue_unref(pool->idle_children);
    if (pool->has_started)
        scratch_sweep();
    g_free(pool);
}

int pool_width(const struct pool *pool)
{
    return pool->width;
}

/* Counts slices, not the clock, so that time spent suspended is not held against a candidate. */
static enum child_outcome await(struct pool *pool, struct child *child, double timeout_s,
                                json_t **message, ako_error *err)
{
    enum child_outcome outcome;
    int64_t slices = 0;
    do
        outcome = child_receive(child, SLICE_S, message, err);
    while (outcome == CHILD_TIMED_OUT && !pool->is_interrupted &&
           (double)++slices * SLICE_S < timeout_s);
    return outcome;
}

/* Waits for the greeting, so that a process that cannot start is not blamed on a candidate. */
static struct child *start_child(struct pool *pool, ako_error *err)
{
    pool->has_started = true;
    g_autofree char *program = paths_program();
    struct child *child = child_start((const char *[]){program, "internal-compile", NULL}, err);
    json_auto_t *greeting = NULL;
    json_auto_t *expected = job_greeting();
    if (!child || (await(pool, child, START_TIMEOUT_S, &greeting, err) == CHILD_ANSWERED &&
                   (json_equal(greeting, expected) ||
                    fail(err, AKO_UNAVAILABLE, "it is another version of ako; run again"))))
        return child;
    error_prefix(err, "cannot start '%s internal-compile': ", program);
    child_stop(child);
    return NULL;
}

/* Takes the child, and keeps it for another job only if it answers. */
static enum child_outcome run_in(struct pool *pool, struct child *child, const json_t *job,
                                 json_t **answer, ako_error *err)
{
    child_send(child, job);
    enum child_outcome outcome = await(pool, child, pool->timeout_s, answer, err);
    if (outcome == CHILD_ANSWERED)
        g_async_queue_push(pool->idle_children, child);
    else
        child_stop(child);
    return outcome;
}

json_t *pool_run(struct pool *pool, const json_t *job)
{
    ako_error err;
    json_t *answer = NULL;
    struct child *child = g_async_queue_try_pop(pool->idle_children);
    enum child_outcome outcome = child ? run_in(pool, child, job, &answer, &err) : CHILD_DIED;
    /* A used process may have died of something before this job, so only a fresh one's counts. */
    if (outcome == CHILD_DIED) {
        child = start_child(pool, &err);
        if (!child)
            return job_error_answer(&err);
        outcome = run_in(pool, child, job, &answer, &err);
    }
    if (outcome == CHILD_ANSWERED)
        return answer;
    g_autofree char *log =
        outcome == CHILD_DIED
            ? g_strdup_printf("the compiler's process ended: %s", err.message)
            : g_strdup_printf("compiling took over %g s; AKO_COMPILE_TIMEOUT sets the limit",
                              pool->timeout_s);
    return job_failure_answer(outcome == CHILD_DIED ? BUILD_ERROR : BUILD_TIMEOUT, log);
}
