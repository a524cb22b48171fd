#include "tune/worker.h"
#include "base/child.h"
#include "check/contract.h"
#include "check/layouts.h"
#include "check/supplied.h"
#include "check/verdict.h"
#include "compile/compile.h"
#include "measure/gauge.h"
#include "measure/timer.h"

struct worker {
    struct rig rig; /* first, so that `announce` finds the rest */
    struct device *device;
    struct signature *signature;
    /* By their JSON's text. A module stays loaded for the whole case, and so does any state that a
     * kernel keeps in it. */
    GHashTable *plans;
    GPtrArray *asked; /* the plans of the request in hand */
    int64_t best_clock_khz;
};

static void announce(const struct rig *rig, const struct plan *plan, json_t *situation)
{
    const struct worker *worker = (const struct worker *)rig;
    guint index = 0;
    bool was_asked = plan && g_ptr_array_find(worker->asked, plan, &index);
    json_auto_t *note =
        plan ? json_pack("{si sO sb}", "running", was_asked ? (int)index : -1, "situation",
                         situation, "is_reference", plan == rig->reference)
             : json_pack("{sn}", "running");
    child_write(note);
}

static json_t *ask_function(json_t *request, ako_error *err)
{
    json_auto_t *note = json_pack("{sO}", "solve", request);
    child_write(note);
    json_auto_t *answer = child_read();
    int status = AKO_UNAVAILABLE;
    const char *message = "ako has ended";
    if (answer &&
        json_unpack(answer, "{s{si ss}}", "error", "status", &status, "message", &message))
        return json_incref(answer);
    error_set(err, (ako_status)status, "%s", message);
    return NULL;
}

static struct plan *load_plan(struct worker *worker, json_t *json, ako_error *err)
{
    char *dumped = json_dumps(json, JSON_COMPACT);
    g_autofree char *text = g_strdup(dumped);
    free(dumped);
    struct plan *plan = g_hash_table_lookup(worker->plans, text);
    if (!plan) {
        plan = plan_parse(json, worker->signature, err);
        if (!plan)
            return NULL;
        g_hash_table_insert(worker->plans, g_steal_pointer(&text), plan);
    }
    g_autofree char *path = store_binary_path(plan->binary);
    return plan->module || device_load_plan(worker->device, plan, path, err) ? plan : NULL;
}

static void close_case(struct worker *worker)
{
    GHashTableIter each;
    struct plan *plan = NULL;
    g_hash_table_iter_init(&each, worker->plans);
    while (g_hash_table_iter_next(&each, NULL, (void **)&plan)) {
        if (plan->module)
            worker->device->ops->unload(worker->device, plan->module);
        plan_free(plan);
    }
    g_hash_table_remove_all(worker->plans);
    g_clear_pointer(&worker->signature, signature_free);
    g_clear_pointer(&worker->rig.function, json_decref);
    worker->rig.reference = worker->rig.oracle = NULL;
    supplied_close(&worker->rig);
    rig_distrust(&worker->rig);
}

/* A function is tried at once, so that its errors show even if there is no candidate. */
static bool open_reference(struct worker *worker, const json_t *request, ako_error *err)
{
    struct rig *rig = &worker->rig;
    struct recipe timed = supplied_timed_recipe(rig);
    rig->function = json_incref(json_object_get(request, "function"));
    if (rig->function)
        return sample_get(rig, &rig->call, &timed, err) != NULL;
    rig->oracle = load_plan(worker, json_object_get(request, "oracle"), err);
    rig->reference =
        rig->oracle ? load_plan(worker, json_object_get(request, "reference"), err) : NULL;
    return rig->reference != NULL;
}

static json_t *serve_open(struct worker *worker, const json_t *request, ako_error *err)
{
    struct rig *rig = &worker->rig;
    close_case(worker);
    if (!rig->harness.device &&
        !harness_open(&rig->harness, worker->device, json_object_get(request, "harness"), err))
        return NULL;
    rig->signature = worker->signature =
        signature_parse(json_object_get(request, "signature"), err);
    if (!rig->signature ||
        !call_from_json(rig->signature, json_object_get(request, "shape"), &rig->call, err))
        return NULL;
    rig->call.sm = worker->device->info.sm;
    rig->call.sm_count = worker->device->info.sm_count;
    rig->seed = json_integer_value(json_object_get(request, "seed"));
    rig->reductions =
        (struct reductions){json_integer_value(json_object_get(request, "reduced_axes")),
                            json_is_true(json_object_get(request, "has_max"))};
    bool is_open = supplied_open(rig, json_object_get(request, "real_inputs"), err) &&
                   open_reference(worker, request, err);
    return is_open ? json_object() : NULL;
}

static bool load_asked(struct worker *worker, const json_t *plans, ako_error *err)
{
    g_ptr_array_set_size(worker->asked, 0);
    for (size_t i = 0; i < json_array_size(plans); i++) {
        struct plan *plan = load_plan(worker, json_array_get(plans, i), err);
        if (!plan) {
            /* Whatever the driver dislikes about a binary costs that candidate alone. */
            json_auto_t *note = json_pack("{si}", "running", (int)i);
            child_write(note);
            err->status = err->status == AKO_RULED_OUT ? AKO_RULED_OUT : AKO_FAULT;
            return false;
        }
        g_ptr_array_add(worker->asked, plan);
    }
    return true;
}

static bool measure(struct worker *worker, const json_t *request, const json_t *records,
                    ako_error *err)
{
    struct timer_request timing = {
        .rounds = (int)json_integer_value(json_object_get(request, "rounds")),
        .chained = json_is_true(json_object_get(request, "chained")),
        .is_judged = !json_is_true(json_object_get(request, "heat")),
        .rival_us = json_number_value(json_object_get(request, "rival_us"))};
    int count = (int)worker->asked->len;
    g_autofree json_t **each = g_new(json_t *, count);
    for (int i = 0; i < count; i++)
        each[i] = json_array_get(records, i);
    const struct plan *const *plans = (const struct plan *const *)worker->asked->pdata;
    if (!timing.rounds || timer_measure(&worker->rig, plans, each, count, &timing, err))
        return true;
    if (err->status != AKO_NO_MEMORY)
        return false;
    rig_release_memory(&worker->rig);
    return timer_measure(&worker->rig, plans, each, count, &timing, err);
}

/* The screen and the full contract are for the first plan; the timing is for all. */
static bool run_stages(struct worker *worker, const json_t *request, ako_error *err)
{
    json_t *records = json_object_get(request, "records"), *first = json_array_get(records, 0);
    if (!load_asked(worker, json_object_get(request, "plans"), err))
        return false;
    const struct plan *plan = worker->asked->pdata[0];
    struct rig *rig = &worker->rig;
    return (!json_is_true(json_object_get(request, "screen")) ||
            contract_screen(rig, plan, first, err)) &&
           (!verdict_is_ok(first) || measure(worker, request, records, err)) &&
           (!verdict_is_ok(first) || !json_is_true(json_object_get(request, "full")) ||
            contract_full(rig, plan, first, err));
}

/* A skewed build that the card does not take is no fault of the candidate's. */
static bool run_skewed(struct worker *worker, const json_t *plans, json_t *record, ako_error *err)
{
    return !load_asked(worker, plans, err) ||
           contract_skewed(&worker->rig, worker->asked->pdata[0], record, err) ||
           err->status == AKO_RULED_OUT || err->status == AKO_NO_MEMORY;
}

static json_t *serve_run(struct worker *worker, const json_t *request, ako_error *err)
{
    struct rig *rig = &worker->rig;
    json_t *records = json_object_get(request, "records");
    bool ran =
        json_is_true(json_object_get(request, "skewed"))
            ? run_skewed(worker, json_object_get(request, "plans"), json_array_get(records, 0), err)
            : run_stages(worker, request, err);
    for (size_t i = 0; i < json_array_size(records); i++)
        if (!verdict_is_ok(json_array_get(records, i)))
            rig_distrust(rig);
    return ran ? json_pack("{sO sI}", "records", records, "bytes",
                           (json_int_t)timer_traffic_bytes(rig))
               : NULL;
}

static json_t *serve_watch(struct worker *worker, ako_error *err)
{
    struct watch seen;
    if (!gauge_watch(&worker->rig.harness, &seen, err))
        return NULL;
    return json_pack(
        "{ss?}", "disturbance",
        gauge_disturbance(&seen, worker->device->info.clock_khz, &worker->best_clock_khz));
}

static json_t *serve(struct worker *worker, const json_t *request, ako_error *err)
{
    const char *verb = json_string_value(json_object_get(request, "do"));
    if (g_strcmp0(verb, "start") == 0)
        return worker->device->ops->start(worker->device, err) ? json_object() : NULL;
    if (g_strcmp0(verb, "open") == 0)
        return serve_open(worker, request, err);
    if (g_strcmp0(verb, "run") == 0)
        return serve_run(worker, request, err);
    if (g_strcmp0(verb, "watch") == 0)
        return serve_watch(worker, err);
    double gbps = 0;
    return gauge_copy_gbps(&worker->rig, &gbps, err) ? json_pack("{sf}", "gbps", gbps) : NULL;
}

/* Takes `answer`. */
static void reply(json_t *answer, const ako_error *err)
{
    g_autofree char *message = answer ? NULL : g_utf8_make_valid(err->message, -1);
    json_auto_t *sent =
        answer ? answer
               : json_pack("{s{si ss}}", "error", "status", err->status, "message", message);
    child_write(sent);
}

static void serve_requests(struct worker *worker)
{
    for (json_t *request; (request = child_read()); json_decref(request)) {
        ako_error err = {0};
        json_t *answer = serve(worker, request, &err);
        if (!answer && err.status == AKO_NO_MEMORY)
            rig_release_memory(&worker->rig);
        reply(answer, &err);
    }
}

int worker_serve(const char *device_name)
{
    child_attach();
    ako_error err = {0};
    struct device *device = device_open(device_name, &err);
    reply(device ? json_pack("{so}", "info", device_info_to_json(&device->info)) : NULL, &err);
    if (!device)
        return AKO_UNAVAILABLE;
    g_autofree struct worker *worker = g_new0(struct worker, 1);
    g_autoptr(GHashTable) plans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) asked = g_ptr_array_new();
    worker->rig.announce = announce;
    worker->rig.ask_function = ask_function;
    worker->device = device;
    worker->plans = plans;
    worker->asked = asked;
    serve_requests(worker);
    close_case(worker);
    rig_release_memory(&worker->rig);
    harness_close(&worker->rig.harness);
    device->ops->close(device);
    return 0;
}
