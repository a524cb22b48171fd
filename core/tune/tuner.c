#include "tune/contest.h"

struct tuner *tuner_open(const struct tune_options *options, ako_error *err)
{
    g_autoptr(tuner_t) tuner = g_new0(struct tuner, 1);
    tuner->options = options;
    tuner->own_variants =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)variant_free);
    tuner->casualties = json_object();
    tuner->last_winners = json_object();
    tuner->link = link_open(options->device, err);
    tuner->compiler = tuner->link ? compiler_open(link_device(tuner->link), err) : NULL;
    return tuner->compiler ? g_steal_pointer(&tuner) : NULL;
}

void tuner_close(struct tuner *tuner)
{
    if (!tuner)
        return;
    compiler_close(tuner->compiler);
    link_close(tuner->link);
    g_hash_table_unref(tuner->own_variants);
    json_decref(tuner->casualties);
    json_decref(tuner->last_winners);
    g_free(tuner);
}

const struct device_info *tuner_device(const struct tuner *tuner)
{
    return link_device(tuner->link);
}

const char *tuner_compiler_version(const struct tuner *tuner)
{
    return compiler_version(tuner->compiler);
}

bool tune_call(const struct device_info *device, const struct tune_case *tuned, struct call *call,
               ako_error *err)
{
    if (!call_from_json(tuned->spec->signatures[tuned->dtype], tuned->shape, call, err))
        return false;
    call->sm = device->sm;
    call->sm_count = device->sm_count;
    return true;
}

json_t *tune_key(const struct device_info *device, const struct tune_case *tuned,
                 const struct call *call, bool chained)
{
    json_auto_t *class = call_class(tuned->spec->signatures[tuned->dtype], call);
    return json_pack("{ss ss ss ss sO sO ss}", "device", device->name, "op", tuned->spec->op,
                     "meaning", tuned->spec->meaning, "dtype", dtype_info(tuned->dtype)->name,
                     "shape", json_object_get(class, "shape"), "layout",
                     json_object_get(class, "layout"), "timing", chained ? "chained" : "lone");
}

/* A guided search cannot know its candidates beforehand. */
bool tuner_prepare(struct tuner *tuner, const struct tune_case *tuned, ako_error *err)
{
    g_auto(contest_t) contest = {0};
    if (!contest_start(&contest, tuner, tuned, err))
        return false;
    while (!tuned->budget_s && contest_enter_next(&contest, INT64_MAX))
        continue;
    return true;
}

bool tuner_rebuild(struct tuner *tuner, const struct tune_case *tuned, const char *binary)
{
    if (store_has_binary(binary))
        return true;
    g_auto(contest_t) contest = {0};
    ako_error ignored; /* tuning the case meets it again */
    enum build_outcome outcome;
    if (!contest_start(&contest, tuner, tuned, &ignored))
        return false;
    const struct candidate *winner = tuned->reference_holds ? contest.reference : contest.holder;
    return winner && winner->build && build_wait(winner->build, &outcome, &ignored) &&
           store_has_binary(binary);
}
