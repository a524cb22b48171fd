#include "check/verdict.h"
#include "check/formula.h"
#include <inttypes.h>
#include <math.h>

/* ", with alpha=1, beta=0.25", or nothing where all have their defaults. */
static char *describe_scalars(const struct rig *rig, const struct trial *trial)
{
    const struct signature *signature = rig->signature;
    struct call call = trial->call;
    recipe_set_scalars(&trial->recipe, signature, rig->seed, &call);
    GString *text = g_string_new("");
    for (int i = 0; trial->recipe.scalars != SCALARS_DEFAULT && i < signature->scalar_count; i++)
        g_string_append_printf(text, ", %s%s=%.9g", i ? "" : "with ", signature->scalars[i].name,
                               call.scalars[i]);
    return g_string_free(text, false);
}

json_t *verdict_situation(const struct rig *rig, const struct trial *trial,
                          const char *circumstance)
{
    json_t *shape = call_to_json(rig->signature, &trial->call);
    g_autofree char *shape_text = spec_shape_text(shape);
    g_autofree char *scalars = describe_scalars(rig, trial);
    json_t *words =
        json_sprintf("on %s inputs at %s%s%s%s%s", trial->recipe.name, shape_text, scalars,
                     trial->late ? ", behind a kernel that signals early and writes late" : "",
                     circumstance ? ", " : "", circumstance ? circumstance : "");
    return json_pack("{s{ss so sI} so ss ss}", "failure", "input", trial->recipe.name, "shape",
                     shape, "seed", (json_int_t)rig->seed, "words", words, "cure", trial->cure,
                     "stray_cure", trial->cures_alignment ? "" : trial->cure);
}

/* `what` holds the device's words for a fault, or describe_trespass's. */
static const char *cure_for(const char *what, const json_t *situation)
{
    bool is_illegal = g_regex_match_simple("illegal.address", what, G_REGEX_CASELESS, 0);
    bool is_stray = is_illegal || g_str_has_prefix(what, "writes ");
    const char *cure =
        json_string_value(json_object_get(situation, is_stray ? "stray_cure" : "cure"));
    if (*cure || !is_illegal || strstr(what, "shared memory"))
        return cure;
    return "look for a read or write past the end of a tensor or before its start, even a read "
           "whose value is not used";
}

void verdict_set(json_t *record, const char *verdict, const char *what, const json_t *situation)
{
    g_autoptr(GString) reason = g_string_new(what);
    if (situation) {
        const char *cure = cure_for(what, situation);
        g_string_append_printf(reason, " %s%s%s",
                               json_string_value(json_object_get(situation, "words")),
                               *cure ? "; " : "", cure);
        json_object_set_new(record, "failure",
                            json_deep_copy(json_object_get(situation, "failure")));
    }
    g_autofree char *text = g_utf8_make_valid(reason->str, -1);
    json_object_set_new(record, "verdict", json_string(verdict));
    json_object_set_new(record, "reason", json_string(text));
}

static bool may_approximate_tanh(const struct variant *variant)
{
    bool is_fast = false;
    for (guint i = 0; i < variant->flags->len; i++)
        is_fast |= g_str_has_suffix(variant->flags->pdata[i], "-use_fast_math");
    return is_fast || strstr(variant->source, "tanh.approx") ||
           strstr(variant->source, "tanh_approx") || strstr(variant->source, "__tanhf");
}

void verdict_advise(json_t *record, const struct spec *spec, const struct variant *variant)
{
    const char *reason = json_string_value(json_object_get(record, "reason"));
    if (!reason || strstr(reason, "never written") ||
        !(strstr(reason, "over budget") || strstr(reason, " lean ")))
        return;
    bool has_tanh = false;
    for (guint i = 0; i < spec->statements->len; i++)
        has_tanh |= formula_mentions(((struct statement *)spec->statements->pdata[i])->expression,
                                     "tanhf?");
    if (has_tanh && may_approximate_tanh(variant))
        json_object_set_new(
            record, "reason",
            json_sprintf("%s; the approximate tanh, which --use_fast_math makes of tanhf on a GPU, "
                         "passes only where the reference says `fast_tanh`",
                         reason));
}

bool verdict_is_ok(const json_t *record)
{
    const char *verdict = json_string_value(json_object_get(record, "verdict"));
    return !verdict || g_str_equal(verdict, "ok");
}

struct tally findings_total(const struct rig *rig, const struct findings *findings)
{
    struct tally total = {0};
    for (int i = 0; i < rig->signature->tensor_count; i++) {
        const struct tally *tally = &findings->tallies[i];
        total.wrong += tally->wrong;
        total.bounded += tally->bounded;
        total.telling += tally->telling;
        total.far += tally->far;
        total.checksum += seed_mix(tally->checksum, i);
        total.ulps = tally->share > total.share ? tally->ulps : total.ulps;
        total.share = fmaxf(total.share, tally->share);
        total.absolute = fmaxf(total.absolute, tally->absolute);
        total.relative = fmaxf(total.relative, tally->relative);
    }
    return total;
}

static bool is_trespassed(const struct findings *findings, int id)
{
    return findings->changed[id] || findings->strayed[id] || findings->written_early[id];
}

bool findings_trespass(const struct findings *findings)
{
    for (int id = 0; id < MAX_VIEWS; id++)
        if (is_trespassed(findings, id))
            return true;
    return false;
}

/* Appends "x[3, 17]" and returns [3, 17]. */
static json_t *append_element(GString *text, const struct rig *rig, const struct call *call,
                              int tensor, int64_t flat)
{
    json_t *index = json_array();
    for (int i = rig->signature->tensors[tensor].rank - 1; i >= 0; i--) {
        json_array_insert_new(index, 0, json_integer(flat % call->tensors[tensor].extents[i]));
        flat /= call->tensors[tensor].extents[i];
    }
    char *list = json_dumps(index, 0);
    g_string_append_printf(text, "%s%s", rig->signature->tensors[tensor].name, list);
    free(list);
    return index;
}

static void describe_stray(GString *text, const struct rig *rig, const struct call *call,
                           int tensor, int64_t offset)
{
    const char *name = rig->signature->tensors[tensor].name;
    int64_t span = call_span(rig->signature, call, tensor);
    if (offset < 0)
        g_string_printf(text, "writes before the start of %s, at offset %" PRId64, name, offset);
    else if (offset >= span)
        g_string_printf(text, "writes past the end of %s, at offset %" PRId64 " of %" PRId64, name,
                        offset, span);
    else
        g_string_printf(text, "writes into a gap between the strides of %s, at offset %" PRId64,
                        name, offset);
}

static void describe_trespass(GString *text, const struct rig *rig, const struct plan *plan,
                              const struct call *call, const struct findings *findings)
{
    int id = 0, tensors = rig->signature->tensor_count;
    while (!is_trespassed(findings, id))
        id++;
    if (findings->written_early[id]) {
        g_string_printf(text, "writes %s before its predecessor has ended",
                        id < tensors ? rig->signature->tensors[id].name
                                     : plan->scratch[id - tensors].name);
    } else if (id >= tensors) {
        g_string_printf(text,
                        findings->strayed[id] ? "writes outside the scratch buffer '%s'"
                                              : "does not leave the zeroed scratch '%s' zero",
                        plan->scratch[id - tensors].name);
    } else if (findings->strayed[id]) {
        describe_stray(text, rig, call, id, POSITION_TOP - (int64_t)findings->strayed[id]);
    } else {
        g_string_assign(text, "changes its input ");
        json_decref(
            append_element(text, rig, call, id, POSITION_TOP - (int64_t)findings->changed[id]));
    }
    g_string_append_c(text, ',');
}

static json_t *number_text(double value, int digits)
{
    return json_sprintf("%.*g", digits, isnan(value) ? NAN : value);
}

/* Returns the element and its values, for the record's `failure`. */
static json_t *describe_value(GString *text, const struct rig *rig, const struct call *call,
                              const struct findings *findings)
{
    int output = 0;
    while (!findings->tallies[output].wrong)
        output++;
    const struct tally *tally = &findings->tallies[output];
    const struct element *worst = &findings->worst[output];
    const struct tensor *tensor = &rig->signature->tensors[output];
    int bits = dtype_info(tensor->dtype)->bits, digits = bits > 16 ? 10 : 6;
    json_t *index = append_element(text, rig, call, output, worst->index);
    json_t *got = number_text(worst->got, digits), *expected = number_text(worst->value, digits),
           *budget = number_text(worst->budget, 3);
    /* A byte can equal the poison by chance. */
    if (worst->unwritten && (bits > 8 || tally->unwritten == tally->wrong))
        g_string_append(text, " is never written");
    else
        g_string_append_printf(text, " is %s", json_string_value(got));
    g_string_append_printf(text,
                           ", expected %s within %s (%llu of %" PRId64 " elements over budget),",
                           json_string_value(expected), json_string_value(budget), tally->wrong,
                           MAX(call_elements(rig->signature, call, output), (int64_t)tally->wrong));
    return json_pack("{ss so so so so sI}", "tensor", tensor->name, "index", index, "got", got,
                     "expected", expected, "budget", budget, "count", (json_int_t)tally->wrong);
}

void verdict_judge(json_t *record, const struct rig *rig, const struct plan *plan,
                   const struct trial *trial, const char *circumstance,
                   const struct findings *findings)
{
    struct tally total = findings_total(rig, findings);
    /* The compare kernel's stand-in for a NaN or an infinity is no figure to keep. */
    if (total.share < 1e20F && total.ulps < 1e20F &&
        total.share >= json_number_value(json_object_get(record, "error_share"))) {
        json_object_set_new(record, "error_share", json_real(total.share));
        json_object_set_new(record, "error_ulps", json_real(total.ulps));
    }
    /* These depend on the inputs' scale, so they are of the timed inputs, or those that failed. */
    if (circumstance || total.wrong || !json_object_get(record, "error_absolute"))
        json_object_update_new(record,
                               json_pack("{sf sf}", "error_absolute", (double)total.absolute,
                                         "error_relative", (double)total.relative));
    g_autoptr(GString) what = g_string_new("");
    json_auto_t *values = NULL;
    if (findings_trespass(findings))
        describe_trespass(what, rig, plan, &trial->call, findings);
    else if (total.wrong)
        values = describe_value(what, rig, &trial->call, findings);
    else
        return;
    json_auto_t *situation = verdict_situation(rig, trial, circumstance);
    verdict_set(record, "wrong", what->str, situation);
    if (values)
        json_object_update(json_object_get(record, "failure"), values);
}
