#include "tune/remote.h"
#include "base/child.h"
#include "cache/entry.h"
#include "cache/standing.h"
#include "spec/real_inputs.h"
#include "tune/rebuild.h"
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

json_t *remote_opening(const struct tune_options *options, const char *device)
{
    return json_pack("{ss si ss sI sb}", "ako", AKO_VERSION, "contract", CONTRACT_VERSION, "device",
                     device, "seed", (json_int_t)options->seed, "deterministic",
                     options->deterministic);
}

json_t *remote_request(const struct agenda_item *item)
{
    const struct tune_case *tuned = &item->tuned;
    const struct spec *spec = tuned->spec;
    char variants[17];
    cache_variants_hash(spec, variants);
    json_t *request = json_pack(
        "{ss ss ss ss sO sb sb sf sb}", "op", spec->is_shipped ? spec->op : spec->path, "meaning",
        spec->meaning, "variants", variants, "dtype", dtype_info(tuned->dtype)->name, "shape",
        tuned->shape, "whole", tuned->whole, "chained", item->chained, "budget_s", tuned->budget_s,
        "reference_holds", tuned->reference_holds);
    for (char **path = item->variant_paths; path && *path; path++) {
        g_autofree char *absolute = g_canonicalize_filename(*path, NULL);
        json_array_append_new(entry_list(request, "variant_paths"), json_string(absolute));
    }
    if (tuned->challenger)
        json_object_set_new(request, "challenger", json_string(tuned->challenger));
    json_auto_t *inputs = real_inputs_of_case(spec, tuned->dtype, tuned->shape);
    json_object_set(request, "real_inputs", json_object_get(inputs, "entries"));
    if (item->is_current)
        json_object_set(request, "current", item->stored);
    if (tuned->holder)
        json_object_set_new(request, "holder",
                            json_pack("{ss ss sO}", "source", tuned->holder->hash, "path",
                                      tuned->holder->path, "params", tuned->holder_params));
    return request;
}

/* Takes `message`. */
static void say(json_t *message)
{
    static GMutex turn;
    g_mutex_lock(&turn);
    child_write(message);
    g_mutex_unlock(&turn);
    json_decref(message);
}

static json_t *error_message(const ako_error *err)
{
    g_autofree char *text = g_utf8_make_valid(err->message, -1);
    return json_pack("{ss si}", "error", text, "status", err->status);
}

/* Shows the coordinator that this machine lives. If that has gone, SIGPIPE ends the worker. */
static void *beat(void *stop)
{
    do
        say(json_object());
    while (!g_async_queue_timeout_pop(stop, G_USEC_PER_SEC));
    return NULL;
}

/* Returns NULL unless this machine sees the same sources as the coordinator. */
static struct agenda_item *add_item(struct agenda *agenda, const json_t *request, ako_error *err)
{
    const json_t *files = entry_get(request, "variant_paths");
    g_autofree char **paths = g_new0(char *, json_array_size(files) + 1);
    for (size_t i = 0; i < json_array_size(files); i++)
        paths[i] = (char *)json_string_value(json_array_get(files, i));
    g_autofree char *shape = spec_shape_text(entry_get(request, "shape"));
    struct agenda_request wanted = {.op = entry_text(request, "op"),
                                    .dtypes =
                                        (char *[]){(char *)entry_text(request, "dtype"), NULL},
                                    .shapes = *shape ? (char *[]){shape, NULL} : NULL,
                                    .variant_paths = files ? paths : NULL,
                                    .only_inputs = entry_list((json_t *)request, "real_inputs")};
    if (!agenda_add(agenda, &wanted, false, err))
        return NULL;
    struct agenda_item *item = agenda->items->pdata[agenda->items->len - 1];
    char variants[17];
    cache_variants_hash(item->tuned.spec, variants);
    if (g_str_equal(variants, entry_text(request, "variants")) &&
        g_str_equal(item->tuned.spec->meaning, entry_text(request, "meaning")))
        return item;
    error_set(err, AKO_UNAVAILABLE,
              "%s or its variants differ there, or changed since the run began", wanted.op);
    return NULL;
}

static json_t *tune_request(struct tuner *tuner, struct agenda *agenda, const json_t *request,
                            ako_error *err)
{
    struct agenda_item *item = add_item(agenda, request, err);
    if (!item) {
        error_set(err, AKO_UNAVAILABLE, "%s; a worker must see the same files at the same paths",
                  err->message);
        return NULL;
    }
    struct tune_case *tuned = &item->tuned;
    tuned->whole = json_is_true(entry_get(request, "whole"));
    tuned->budget_s = entry_number(request, "budget_s");
    tuned->reference_holds = json_is_true(entry_get(request, "reference_holds"));
    tuned->challenger = json_string_value(entry_get(request, "challenger"));
    tuned->holder_params = entry_get(request, "holder.params");
    if (tuned->holder_params)
        tuned->holder = agenda_find_variant(agenda, item, entry_text(request, "holder.source"),
                                            entry_text(request, "holder.path"));
    item->stored = json_incref(entry_get(request, "current"));
    return item->stored && rebuild_binaries(tuner, agenda, item) ? json_null()
                                                                 : tune_case(tuner, tuned, err);
}

static struct tuner *open_tuner(const json_t *opening, struct tune_options *options, ako_error *err)
{
    *options =
        (struct tune_options){.device = entry_text(opening, "device"),
                              .seed = (uint64_t)json_integer_value(entry_get(opening, "seed")),
                              .deterministic = json_is_true(entry_get(opening, "deterministic"))};
    if (g_str_equal(entry_text(opening, "ako"), AKO_VERSION) &&
        entry_number(opening, "contract") == CONTRACT_VERSION)
        return tuner_open(options, err);
    error_set(err, AKO_UNAVAILABLE,
              "it is another build of ako, " AKO_VERSION "; install the same one there");
    return NULL;
}

static void serve(const json_t *opening)
{
    ako_error err = {0};
    struct tune_options options;
    g_autoptr(agenda_t) agenda = agenda_new();
    g_autoptr(tuner_t) tuner = open_tuner(opening, &options, &err);
    say(tuner ? json_pack("{so ss}", "device", device_info_to_json(tuner_device(tuner)), "compiler",
                          tuner_compiler_version(tuner))
              : error_message(&err));
    while (tuner) {
        json_auto_t *request = child_read();
        if (!json_object_size(request))
            return;
        options.chained = json_is_true(entry_get(request, "chained"));
        json_t *entry = tune_request(tuner, agenda, request, &err);
        say(entry ? json_pack("{so}", "entry", entry) : error_message(&err));
    }
}

int remote_serve(void)
{
    child_attach();
    signal(SIGPIPE, SIG_DFL);
    json_auto_t *opening = child_read();
    g_autoptr(GAsyncQueue) stop = g_async_queue_new();
    GThread *heart = g_thread_new("heart", beat, stop);
    serve(opening);
    g_async_queue_push(stop, stop);
    g_thread_join(heart);
    return 0;
}

/* Out of the process group that is killed as one, and with no terminal to ask for a password on. */
static void detach(void *parent)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != GPOINTER_TO_INT(parent))
        _exit(1);
}

int remote_launch(char **argv, ako_error *err)
{
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (g_spawn_sync(NULL, argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, detach,
                     GINT_TO_POINTER(getpid()), NULL, NULL, &status, &error))
        return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    error_set(err, AKO_UNAVAILABLE, "%s", error->message);
    return -1;
}
