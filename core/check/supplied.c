#include "check/supplied.h"
#include "base/safetensors.h"
#include "check/layouts.h"
#include "spec/real_inputs.h"
#include <inttypes.h>
#include <math.h>

/* Opens the file of one input of an entry. stored->data is NULL if the entry leaves it out. */
static bool open_input(const json_t *entry, const struct tensor *tensor, safetensors *file,
                       struct stored_tensor *stored, ako_error *err)
{
    const char *path = NULL, *key = NULL;
    stored->data = NULL;
    if (json_unpack((json_t *)entry, "{s{s{ss ss}}}", "tensors", tensor->name, "file", &path, "key",
                    &key) != 0)
        return true;
    return (safetensors_open(file, path, err) && safetensors_find(file, key, stored, err)) ||
           fail_within(err, "%s: ", path);
}

/* What a value at `place` of a row, after `before`, would have to be; NULL if it is legal. */
static const char *breach(const struct domain *domain, double value, double before, double limit,
                          int64_t place, int64_t last)
{
    if (!isfinite(value))
        return (isnan(value) ? domain->not_a_number
                : value < 0  ? domain->minus_infinity
                             : domain->plus_infinity)
                   ? NULL
                   : "finite, unless 'special' lists it";
    bool ends_early = place == last && value < limit && !domain->may_end_short;
    switch (domain->kind) {
    case DOMAIN_RANGE:
        return (float)value < (float)domain->low || (float)value > (float)domain->high
                   ? "in the range of its 'values'"
                   : NULL;
    case DOMAIN_BELOW:
        return value < 0 || value >= limit ? "from 0 to below the limit of its 'values'" : NULL;
    case DOMAIN_LENGTHS:
        return value < 0 || value > limit ? "from 0 to the limit of its 'values'" : NULL;
    case DOMAIN_OFFSETS:
        return (place ? value < before : value != 0) || value > limit || ends_early
                   ? "part of a rise from 0 to the limit of its 'values'"
                   : NULL;
    default:
        return NULL;
    }
}

static bool check_values(const json_t *entry, const struct signature *signature,
                         const struct call *call, int index, ako_error *err)
{
    const struct tensor *tensor = &signature->tensors[index];
    g_auto(safetensors) file = {0};
    struct stored_tensor stored;
    int64_t limit = 0, row = call->tensors[index].extents[tensor->rank - 1];
    if (!open_input(entry, tensor, &file, &stored, err) ||
        (tensor->domain.limit &&
         !expr_eval(tensor->domain.limit, CALL_SLOTS(call), NULL, &limit, err)))
        return false;
    if (!stored.data || tensor->partly_used || tensor->dtype == DTYPE_INT4)
        return true;
    g_autofree bool *seen = tensor->domain.distinct ? g_new0(bool, limit) : NULL;
    double before = 0;
    for (int64_t i = 0, count = call_elements(signature, call, index); i < count; i++) {
        double value = safetensors_value(&stored, tensor->dtype, i);
        const char *rule = breach(&tensor->domain, value, before, (double)limit, i % row, row - 1);
        if (rule || (seen && seen[(int64_t)value]))
            return fail(err, AKO_BAD_INPUT, "element %" PRId64 " of '%s' is %.9g, and must be %s",
                        i, tensor->name, value, rule ? rule : "distinct");
        if (seen)
            seen[(int64_t)value] = true;
        before = value;
    }
    return true;
}

static bool check_scalars(const json_t *entry, const struct signature *signature, ako_error *err)
{
    for (int i = 0; i < signature->scalar_count; i++) {
        const struct scalar *scalar = &signature->scalars[i];
        const json_t *given = json_object_get(json_object_get(entry, "scalars"), scalar->name);
        double value = json_number_value(given);
        if (given && ((float)value < (float)scalar->low || (float)value > (float)scalar->high))
            return fail(err, AKO_BAD_INPUT, "'%s' is %.9g; widen its 'range' in the spec",
                        scalar->name, value);
        if (scalar->dtype != DTYPE_FP32 && value != trunc(value))
            return fail(err, AKO_BAD_INPUT, "'%s' is %.9g, and must be whole", scalar->name, value);
    }
    return true;
}

static const json_t *entry_at(const struct rig *rig, size_t index)
{
    return json_array_get(json_object_get(rig->supplied, "entries"), index);
}

/* The case's call at an entry's sizes. */
static struct call call_of(const struct rig *rig, const json_t *entry)
{
    json_auto_t *shape = call_to_json(rig->signature, &rig->call);
    struct call call = rig->call;
    real_inputs_fit_case(entry, rig->signature, shape, &call);
    call.sm = rig->call.sm;
    call.sm_count = rig->call.sm_count;
    return call;
}

bool supplied_open(struct rig *rig, const json_t *inputs, ako_error *err)
{
    rig->supplied = json_deep_copy(inputs);
    json_t *entry;
    size_t i;
    json_array_foreach(json_object_get(rig->supplied, "entries"), i, entry)
    {
        const char *name = json_string_value(json_object_get(entry, "name"));
        struct call call = call_of(rig, entry);
        bool ok = check_scalars(entry, rig->signature, err);
        for (int k = 0; ok && k < rig->signature->tensor_count; k++)
            ok = check_values(entry, rig->signature, &call, k, err);
        if (!ok)
            return fail_within(err, "the real inputs '%s': ", name);
        json_object_set_new(entry, "label", json_sprintf("real (%s)", name));
    }
    return true;
}

void supplied_close(struct rig *rig)
{
    g_clear_pointer(&rig->supplied, json_decref);
}

static struct recipe recipe_of(const struct rig *rig, size_t index)
{
    struct recipe recipe = recipe_normal;
    recipe.supplied = entry_at(rig, index);
    recipe.name = json_string_value(json_object_get(recipe.supplied, "label"));
    recipe.draw = (int)index;
    return recipe;
}

struct recipe supplied_timed_recipe(const struct rig *rig)
{
    const json_t *timed = json_object_get(rig->supplied, "timed");
    return timed ? recipe_of(rig, json_integer_value(timed)) : recipe_normal;
}

GArray *supplied_trials(const struct rig *rig, const struct plan *plan)
{
    GArray *trials = g_array_new(false, false, sizeof(struct trial));
    for (size_t i = 0; entry_at(rig, i); i++) {
        struct recipe recipe = recipe_of(rig, i);
        struct trial trial = {call_of(rig, recipe.supplied), recipe, .turn = (int)i};
        for (int k = 0; k < rig->signature->tensor_count; k++)
            trial.call.tensors[k].address = trial.call.tensors[k].align;
        if (plan_admits(plan, &trial.call, NULL))
            g_array_append_val(trials, trial);
    }
    return trials;
}

static bool fill_input(const struct rig *rig, const struct sample *sample, int index,
                       ako_error *err)
{
    const struct tensor *tensor = &rig->signature->tensors[index];
    struct device *device = rig->harness.device;
    int64_t count = call_elements(rig->signature, &sample->call, index);
    g_auto(safetensors) file = {0};
    struct stored_tensor stored;
    if (!open_input(sample->recipe.supplied, tensor, &file, &stored, err))
        return false;
    if (stored.data && stored.bytes != count * dtype_info(tensor->dtype)->bits / 8)
        return fail(err, AKO_BAD_INPUT, "the file of '%s' changed during the run", tensor->name);
    return !stored.data || device->ops->write(device, sample->call.tensors[index].address,
                                              stored.data, stored.bytes, err);
}

bool supplied_fill(const struct rig *rig, struct sample *sample, ako_error *err)
{
    const json_t *entry = sample->recipe.supplied;
    for (int i = 0; entry && i < rig->signature->scalar_count; i++)
        json_unpack((json_t *)entry, "{s{s?F}}", "scalars", rig->signature->scalars[i].name,
                    &sample->call.scalars[i]);
    for (int i = 0; entry && i < rig->signature->tensor_count; i++)
        if (!fill_input(rig, sample, i, err))
            return false;
    return true;
}
