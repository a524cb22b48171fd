#include "tune/link.h"
#include "base/child.h"
#include "base/paths.h"
#include "tune/python.h"
#include <fcntl.h>
#include <glib.h>
#include <sys/file.h>
#include <unistd.h>

/* For ako's own work, where only a broken machine runs out of time. */
static const double OWN_WORK_S = 1800;

struct link {
    char *device_name;
    struct device_info info;
    struct child *child;
    struct python *python;
    double function_us;
    enum { WORKER_FRESH, WORKER_STARTING, WORKER_STARTED, WORKER_IN_CASE } state;
    json_t *case_request, *note;
    double patience_s;
    int lock_file;
};

static void drop_worker(struct link *link)
{
    g_clear_pointer(&link->child, child_stop);
    link->state = WORKER_FRESH;
}

static bool is_running_candidate(const json_t *note)
{
    return json_is_integer(json_object_get(note, "running")) &&
           !json_is_true(json_object_get(note, "is_reference"));
}

/* Takes the worker's question. */
static void relay(struct link *link, json_t *question)
{
    json_auto_t *answer = python_ask(link->python, json_object_get(question, "solve"));
    json_unpack(answer, "{s?F}", "time_us", &link->function_us);
    child_send(link->child, answer);
    json_decref(question);
}

/* Reads notes up to the answer. */
static json_t *await_answer(struct link *link, bool *timed_out, ako_error *err)
{
    g_clear_pointer(&link->note, json_decref);
    for (;;) {
        json_t *message = NULL, *error = NULL;
        double limit_s = is_running_candidate(link->note) ? link->patience_s : OWN_WORK_S;
        enum child_outcome outcome = child_receive(link->child, limit_s, &message, err);
        *timed_out = outcome == CHILD_TIMED_OUT;
        if (*timed_out)
            error_set(err, AKO_FAULT, "did not finish in %.3g s (AKO_RUN_TIMEOUT sets the limit)",
                      limit_s);
        if (outcome != CHILD_ANSWERED) {
            err->status = AKO_FAULT;
            return NULL;
        }
        if (json_object_get(message, "running")) {
            json_decref(link->note);
            link->note = message;
        } else if (json_object_get(message, "solve")) {
            relay(link, message);
        } else if ((error = json_object_get(message, "error"))) {
            error_set(err, (ako_status)json_integer_value(json_object_get(error, "status")), "%s",
                      json_string_value(json_object_get(error, "message")));
            json_decref(message);
            return NULL;
        } else {
            return message;
        }
    }
}

/* For the steps that get a worker ready, where nothing is a candidate's fault. */
static json_t *await_readiness(struct link *link, ako_error *err)
{
    bool timed_out = false;
    json_t *answer = await_answer(link, &timed_out, err);
    if (answer)
        return answer;
    if (err->status == AKO_FAULT) {
        err->status = AKO_UNAVAILABLE;
        error_prefix(err, "the worker for %s did not start: ", link->device_name);
    }
    drop_worker(link);
    return NULL;
}

static bool start_worker(struct link *link, ako_error *err)
{
    g_autofree char *program = paths_program();
    link->child =
        child_start((const char *[]){program, "internal-device", link->device_name, NULL}, err);
    json_auto_t *greeting = link->child ? await_readiness(link, err) : NULL;
    return greeting && device_info_from_json(json_object_get(greeting, "info"), &link->info, err);
}

struct link *link_open(const char *device_name, ako_error *err)
{
    struct link *link = g_new0(struct link, 1);
    link->device_name = g_strdup(device_name);
    link->python = python_new(link->device_name);
    link->lock_file = -1;
    if (!start_worker(link, err))
        g_clear_pointer(&link, link_close);
    return link;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    drop_worker(link);
    link_end_case(link);
    python_free(link->python);
    json_decref(link->note);
    g_free(link->device_name);
    g_free(link);
}

const struct device_info *link_device(const struct link *link)
{
    return &link->info;
}

void link_warm_up(struct link *link)
{
    if (!link->child || link->state != WORKER_FRESH)
        return;
    json_auto_t *request = json_pack("{ss}", "do", "start");
    child_send(link->child, request);
    link->state = WORKER_STARTING;
}

void link_warm_up_python(struct link *link)
{
    python_warm_up(link->python);
}

double link_function_us(const struct link *link)
{
    return link->function_us;
}

static bool make_ready(struct link *link, ako_error *err)
{
    if (!link->child && !start_worker(link, err))
        return false;
    link_warm_up(link);
    while (link->state != WORKER_IN_CASE) {
        if (link->state == WORKER_STARTED)
            child_send(link->child, link->case_request);
        json_auto_t *answer = await_readiness(link, err);
        if (!answer)
            return false;
        link->state++;
    }
    return true;
}

/* One file for each card, shared by all users. The kernel drops the lock if its holder is killed.
 * Without the file, another tune still shows as a busy GPU. */
static void lock_card(struct link *link)
{
    g_autofree char *path = g_strdup_printf("/tmp/ako-%s.lock", link->info.uuid);
    link->lock_file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (link->lock_file < 0)
        link->lock_file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0444);
    if (link->lock_file >= 0)
        TEMP_FAILURE_RETRY(flock(link->lock_file, LOCK_EX));
}

bool link_begin_case(struct link *link, json_t *request, double patience_s, ako_error *err)
{
    link_end_case(link);
    link->case_request = request;
    link->patience_s = patience_s;
    link->function_us = 0;
    if (!link->info.emulated)
        lock_card(link);
    return make_ready(link, err);
}

void link_end_case(struct link *link)
{
    g_clear_pointer(&link->case_request, json_decref);
    link->state = MIN(link->state, WORKER_STARTED);
    if (link->lock_file >= 0)
        close(link->lock_file);
    link->lock_file = -1;
}

json_t *link_case_request(const struct link *link)
{
    return link->case_request;
}

json_t *link_ask(struct link *link, json_t *request, struct mishap *mishap, ako_error *err)
{
    json_auto_t *taken = request;
    *mishap = (struct mishap){.running = -1};
    if (!make_ready(link, err))
        return NULL;
    child_send(link->child, taken);
    json_t *answer = await_answer(link, &mishap->timed_out, err);
    if (answer)
        return answer;
    const json_t *running = json_object_get(link->note, "running");
    mishap->running = json_is_integer(running) ? (int)json_integer_value(running) : -1;
    mishap->situation = json_object_get(link->note, "situation");
    if (err->status == AKO_FAULT || err->status == AKO_UNAVAILABLE)
        drop_worker(link);
    return NULL;
}
