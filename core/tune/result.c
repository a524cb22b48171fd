/* A finished contest as JSON. */
#include "cache/standing.h"
#include "check/verdict.h"
#include "measure/timer.h"
#include "spec/real_inputs.h"
#include "spec/text.h"
#include "tune/contest.h"

/* A larger family's ruled-out candidates would bury the rest. */
enum { LISTED_FAMILY_SIZE = 16 };

static void round_figure(json_t *record, const char *key, int digits)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_t *figure = json_object_get(record, key);
    g_snprintf(text, sizeof text, "%.*g", digits, json_real_value(figure));
    json_real_set(figure, g_ascii_strtod(text, NULL));
}

/* A copy with its keys in the order in which people read them, and no more digits than were measured. */
static json_t *tidy(const json_t *record)
{
    static const char *const keys[] = {
        "variant",  "params",         "verdict",        "time_us",     "noise",         "samples",
        "finalist", "checked",        "error_ulps",     "error_share", "deterministic", "allclose",
        "skewed",   "error_absolute", "error_relative", "reason",      "failure"};
    json_t *copy = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (json_object_get(record, keys[i]))
            json_object_set_new(copy, keys[i], json_deep_copy(json_object_get(record, keys[i])));
    if (!json_object_get(copy, "reason"))
        json_object_set_new(copy, "reason", json_string(""));
    round_figure(copy, "time_us", 5);
    round_figure(copy, "noise", 2);
    round_figure(copy, "error_ulps", 3);
    round_figure(copy, "error_share", 3);
    return copy;
}

static bool has_entered(const struct contest *contest, int family)
{
    for (guint i = 0; i < contest->candidates->len; i++)
        if (((struct candidate *)contest->candidates->pdata[i])->pick.family == family)
            return true;
    return false;
}

/* Lists each ruled-out candidate of a small family, and a large one only if all of it was left out. */
static void append_ruled_out(const struct contest *contest, int index, json_t *records)
{
    const struct family *family = &contest->space->families[index];
    bool one_by_one = family->size <= LISTED_FAMILY_SIZE;
    for (int64_t i = 0; i < (one_by_one ? family->size : !has_entered(contest, index)); i++) {
        struct pick pick = {index, i};
        ako_error why = {.message = "the search ended before it was reached"};
        if (space_admits(contest->space, pick, &why) && one_by_one)
            continue;
        json_t *record = json_pack("{ss so}", "variant", family->variant->name, "params",
                                   one_by_one ? space_params(contest->space, pick) : json_object());
        verdict_set(record, "skipped", why.message, NULL);
        json_array_append_new(records, record);
    }
}

static json_t *list_candidates(const struct contest *contest, const struct candidate *winner)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, contest->candidates, NULL, NULL);
    if (winner)
        g_ptr_array_sort(sorted, candidate_compare_times);
    json_t *records = json_array();
    for (guint i = 0; i < sorted->len; i++) {
        const struct candidate *candidate = sorted->pdata[i];
        json_t *record = tidy(candidate->record);
        for (const char *const *key = WORDS("allclose", "error_absolute", "error_relative");
             winner && *key; key++)
            json_object_del(record, *key);
        json_array_insert_new(records, candidate == winner ? 0 : json_array_size(records), record);
    }
    for (int i = 0; i < contest->space->count; i++)
        append_ruled_out(contest, i, records);
    return records;
}

static json_t *describe_real_inputs(const struct tune_case *tuned)
{
    json_auto_t *found = real_inputs_of_case(tuned->spec, tuned->dtype, tuned->shape);
    const json_t *entries = json_object_get(found, "entries"),
                 *timed = json_object_get(found, "timed");
    const json_t *chosen = timed ? json_array_get(entries, json_integer_value(timed)) : NULL;
    return found
               ? json_pack("{sO si sO*}", "digest", json_object_get(found, "digest"), "count",
                           (int)json_array_size(entries), "timed", json_object_get(chosen, "name"))
               : NULL;
}

static json_t *describe_origin(const struct contest *contest)
{
    const struct device_info *device = tuner_device(contest->tuner);
    char variants[17];
    cache_variants_hash(contest->tuned->spec, variants);
    json_t *origin = json_pack(
        "{ss si ss ss ss sI sb}", "ako", AKO_VERSION, "contract", CONTRACT_VERSION, "driver",
        device->driver, "compiler", tuner_compiler_version(contest->tuner), "variants", variants,
        "seed", (json_int_t)contest->tuner->options->seed, "emulated", device->emulated);
    json_object_set_new(origin, "sm", json_integer(device->sm));
    json_object_set_new(origin, "sm_count", json_integer(device->sm_count));
    json_object_set_new(origin, "real_inputs", describe_real_inputs(contest->tuned));
    if (!contest->reference) {
        json_object_set_new(origin, "pytorch_us",
                            json_real(link_function_us(contest->tuner->link)));
        round_figure(origin, "pytorch_us", 3);
    }
    if (!search_is_exhausted(contest->search) || contest->was_cut_short) {
        json_object_set_new(origin, "tried",
                            json_integer(contest->candidates->len - !!contest->reference));
        json_object_set_new(origin, "space", json_integer(space_size(contest->space)));
    }
    return origin;
}

/* Sets "serves" and "winner" in `result`, and returns it. */
static json_t *add_decision(const struct contest *contest, const struct candidate *winner,
                            json_t *result)
{
    const json_t *record = winner->record;
    bool is_reference = winner == contest->reference;
    json_object_set(result, "serves", json_object_get(record, "serves"));
    json_object_set_new(
        result, "winner",
        json_pack("{ss sO ss sO sO}", "variant", winner->variant->name, "params",
                  json_object_get(record, "params"), "source",
                  is_reference ? contest->tuned->spec->meaning : winner->variant->hash,
                  "deterministic", json_object_get(record, "deterministic"), "plan", winner->plan));
    return result;
}

json_t *contest_result(const struct contest *contest, const struct candidate *winner)
{
    json_t *key = tune_key(tuner_device(contest->tuner), contest->tuned, &contest->call,
                           contest->tuner->options->chained);
    json_t *result =
        json_pack("{so so}", "key", key, "shape", call_to_json(contest->signature, &contest->call));
    if (winner) {
        add_decision(contest, winner, result);
        if (contest->own)
            json_object_set_new(result, "own", add_decision(contest, contest->own, json_object()));
        json_object_set_new(result, "bytes", json_integer(contest->traffic_bytes));
        json_object_set_new(result, "copy_gbps", json_real(contest->tuner->copy_gbps));
        round_figure(result, "copy_gbps", 4);
    }
    json_object_set_new(result, "candidates", list_candidates(contest, winner));
    json_object_set_new(result, "origin", describe_origin(contest));
    return result;
}
