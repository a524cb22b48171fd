#include "plan/signature.h"
#include "plan/fields.h"
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CHOICES = 256 };

int signature_axis(const struct signature *signature, const char *name)
{
    for (int i = 0; i < signature->axis_count; i++)
        if (strcmp(signature->axes[i].name, name) == 0)
            return i;
    return -1;
}

int signature_tensor(const struct signature *signature, const char *name)
{
    for (int i = 0; i < signature->tensor_count; i++)
        if (strcmp(signature->tensors[i].name, name) == 0)
            return i;
    return -1;
}

int signature_scalar(const struct signature *signature, const char *name)
{
    for (int i = 0; i < signature->scalar_count; i++)
        if (strcmp(signature->scalars[i].name, name) == 0)
            return i;
    return -1;
}

static bool parse_dtype(const json_t *json, const char *key, enum dtype *dtype, ako_error *err)
{
    const char *text = field_text(json, key);
    return !text || strcmp(text, "T") == 0 || dtype_parse(text, dtype, err);
}

static bool parse_range(const json_t *range, double *low, double *high, ako_error *err)
{
    if (json_unpack((json_t *)range, "[FF!]", low, high) != 0 || *low > *high)
        return fail(err, AKO_BAD_INPUT, "'range' must be [low, high], in that order");
    return true;
}

static bool parse_choices(const json_t *json, struct axis *axis, ako_error *err)
{
    if (!field_list(json, "choices", MAX_CHOICES, &axis->choices, err))
        return false;
    const json_t *first = json_array_get(axis->choices, 0);
    bool ok = json_is_string(first) || json_is_integer(first);
    for (size_t i = 1; ok && i < json_array_size(axis->choices); i++)
        ok = json_typeof(json_array_get(axis->choices, i)) == json_typeof(first);
    return ok || fail(err, AKO_BAD_INPUT, "its choices must be all words or all integers");
}

static bool parse_axis(struct signature *signature, const json_t *json, ako_error *err)
{
    static const char *const kinds[] = {"dynamic", "fixed", "capacity", "option"};
    struct axis *axis = &signature->axes[signature->axis_count++];
    axis->name = field_text(json, "name");
    const char *kind = field_text(json, "kind");
    while (axis->kind <= AXIS_OPTION && (!kind || strcmp(kind, kinds[axis->kind]) != 0))
        axis->kind++;
    if (axis->kind > AXIS_OPTION)
        return fail(err, AKO_BAD_INPUT, "its kind must be dynamic, fixed, capacity or option");
    axis->max = json_integer_value(json_object_get(json, "max"));
    if (axis->kind == AXIS_CAPACITY && axis->max < 1)
        return fail(err, AKO_BAD_INPUT, "a capacity needs a positive 'max'");
    return axis->kind != AXIS_OPTION || parse_choices(json, axis, err);
}

static bool parse_special(const json_t *json, struct domain *domain, ako_error *err)
{
    const json_t *list;
    if (!field_list(json, "special", 3, &list, err))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        double value = text ? strtod(text, NULL) : 0;
        if (isfinite(value))
            return fail(err, AKO_BAD_INPUT, "'special' takes -inf, inf and nan");
        domain->minus_infinity |= value < 0;
        domain->plus_infinity |= value > 0;
        domain->not_a_number |= isnan(value) != 0;
    }
    return true;
}

static bool parse_values(const struct signature *signature, const json_t *values,
                         struct domain *domain, ako_error *err)
{
    static const char *const keys[] = {[DOMAIN_RANGE] = "range",
                                       [DOMAIN_BELOW] = "below",
                                       [DOMAIN_LENGTHS] = "lengths",
                                       [DOMAIN_OFFSETS] = "offsets"};
    domain->distinct = field_flag(values, "distinct");
    domain->has_also = json_is_integer(json_object_get(values, "also"));
    domain->also = json_integer_value(json_object_get(values, "also"));
    domain->may_end_short = field_flag(values, "may_end_short");
    for (int kind = DOMAIN_RANGE; kind <= DOMAIN_OFFSETS; kind++) {
        const json_t *value = json_object_get(values, keys[kind]);
        if (!value)
            continue;
        domain->kind = kind;
        return kind == DOMAIN_RANGE
                   ? parse_range(value, &domain->low, &domain->high, err)
                   : signature_expr_json(signature, NULL, value, true, &domain->limit, err);
    }
    return !values || fail(err, AKO_BAD_INPUT, "'values' takes range, below, lengths or offsets");
}

static bool parse_alias(const struct signature *signature, const json_t *json,
                        struct tensor *tensor, ako_error *err)
{
    tensor->updates = field_text(json, "updates") != NULL;
    const char *name = field_text(json, tensor->updates ? "updates" : "may_alias");
    tensor->alias = name ? signature_tensor(signature, name) : -1;
    if (!name)
        return true;
    if (!tensor->is_output || tensor->alias < 0 || signature->tensors[tensor->alias].is_output)
        return fail(err, AKO_BAD_INPUT,
                    "only an output can share memory, and '%s' must be an input", name);
    const struct tensor *input = &signature->tensors[tensor->alias];
    if (input->dtype != tensor->dtype || input->rank != tensor->rank || input->constant)
        return fail(err, AKO_BAD_INPUT,
                    "to share its memory, '%s' needs the same dtype and shape and no 'constant'",
                    name);
    if (tensor->updates)
        tensor->strided = input->strided;
    return true;
}

/* Whether a dimension's digits take each index apart in one way, so that no two elements collide. */
static bool splits_evenly(const struct tensor *tensor, int dimension)
{
    int64_t step = 1;
    int unused = 0;
    for (int round = 0; round < tensor->digit_count; round++) {
        const struct digit *next = NULL;
        for (int i = 0; i < tensor->digit_count; i++)
            if (tensor->digits[i].dimension == dimension && tensor->digits[i].step == step)
                next = &tensor->digits[i];
        step = next ? step * next->size : step;
        unused += (tensor->digits[round].dimension == dimension) - (next != NULL);
    }
    return step == 0 && unused == 0;
}

static bool parse_digits(const json_t *json, struct tensor *tensor, ako_error *err)
{
    const json_t *list;
    if (!field_list(json, "digits", MAX_DIGITS, &list, err))
        return false;
    bool ok = true;
    while (ok && tensor->digit_count < (int)json_array_size(list)) {
        struct digit *digit = &tensor->digits[tensor->digit_count];
        ok = json_unpack(json_array_get(list, tensor->digit_count++), "[iii!]", &digit->dimension,
                         &digit->step, &digit->size) == 0 &&
             digit->dimension >= 0 && digit->dimension < tensor->rank && digit->step > 0;
    }
    for (int d = 0; ok && tensor->packing && d < tensor->rank; d++)
        ok = splits_evenly(tensor, d);
    return ok || fail(err, AKO_BAD_INPUT, "its packing's 'digits' must split each dimension");
}

static bool parse_tensor(struct signature *signature, const json_t *json, ako_error *err)
{
    struct tensor *tensor = &signature->tensors[signature->tensor_count++];
    *tensor = (struct tensor){.name = field_text(json, "name"),
                              .dtype = signature->dtype,
                              .is_output = field_flag(json, "output"),
                              .constant = field_flag(json, "constant"),
                              .strided = field_flag(json, "strided"),
                              .partly_used = field_flag(json, "partly_used"),
                              .packing = field_text(json, "packing")};
    if (signature->tensor_count > 1 && tensor[-1].is_output && !tensor->is_output)
        return fail(err, AKO_BAD_INPUT, "inputs must come before outputs");
    const json_t *shape;
    if (!field_list(json, "shape", MAX_RANK, &shape, err))
        return false;
    tensor->rank = (int)json_array_size(shape);
    for (int d = 0; d < tensor->rank; d++)
        if (!signature_expr_json(signature, NULL, json_array_get(shape, d), true, &tensor->shape[d],
                                 err))
            return false;
    return parse_dtype(json, "dtype", &tensor->dtype, err) && parse_digits(json, tensor, err) &&
           parse_alias(signature, json, tensor, err) && parse_special(json, &tensor->domain, err) &&
           parse_values(signature, json_object_get(json, "values"), &tensor->domain, err);
}

static bool parse_scalar(struct signature *signature, const json_t *json, ako_error *err)
{
    const json_t *given = json_object_get(json, "default"), *range = json_object_get(json, "range");
    double value = json_number_value(given);
    struct scalar *scalar = &signature->scalars[signature->scalar_count++];
    *scalar = (struct scalar){
        field_text(json, "name"), DTYPE_FP32, json_is_number(given), value, value, value};
    if (!parse_dtype(json, "type", &scalar->dtype, err) ||
        (range && !parse_range(range, &scalar->low, &scalar->high, err)))
        return false;
    if (scalar->dtype != DTYPE_FP32 && scalar->dtype != DTYPE_INT32 && scalar->dtype != DTYPE_INT64)
        return fail(err, AKO_BAD_INPUT, "its type must be fp32, int32 or int64");
    if (!scalar->has_default && !range)
        return fail(err, AKO_BAD_INPUT, "give it a 'default' or a 'range'");
    if (scalar->has_default && (value < scalar->low || value > scalar->high))
        return fail(err, AKO_BAD_INPUT, "its default is outside its range");
    /* A call holds scalars as doubles. */
    double most = scalar->dtype == DTYPE_INT32 ? INT32_MAX : 0x1p53;
    if (scalar->dtype != DTYPE_FP32 && (scalar->low < -most - 1 || scalar->high > most))
        return fail(err, AKO_BAD_INPUT, "its values must be within %.0f of zero", most);
    return true;
}

static bool parse_named(struct signature *signature, const char *key, size_t most,
                        bool (*parse)(struct signature *, const json_t *, ako_error *),
                        ako_error *err)
{
    const json_t *list;
    if (!field_list(signature->json, key, most, &list, err))
        return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = field_text(json_array_get(list, i), "name");
        if (!name || strlen(name) > EXPR_MAX_NAME)
            return fail(err, AKO_BAD_INPUT, "each of '%s' needs a name of at most %d characters",
                        key, EXPR_MAX_NAME);
        if (signature_axis(signature, name) >= 0 || signature_tensor(signature, name) >= 0 ||
            signature_scalar(signature, name) >= 0)
            return fail(err, AKO_BAD_INPUT, "'%s' names two things; rename one of them", name);
        if (!parse(signature, json_array_get(list, i), err))
            return fail_within(err, "'%s': ", name);
    }
    return true;
}

static bool parse_signature(struct signature *signature, ako_error *err)
{
    const json_t *requirements;
    signature->op = field_text(signature->json, "op");
    if (!signature->op || !field_text(signature->json, "dtype"))
        return fail(err, AKO_BAD_INPUT, "a signature needs 'op' and 'dtype'");
    if (!parse_dtype(signature->json, "dtype", &signature->dtype, err) ||
        !parse_named(signature, "axes", MAX_AXES, parse_axis, err) ||
        !parse_named(signature, "tensors", MAX_TENSORS, parse_tensor, err) ||
        !parse_named(signature, "scalars", MAX_SCALARS, parse_scalar, err) ||
        !field_list(signature->json, "requires", MAX_REQUIRES, &requirements, err))
        return false;
    signature->require_count = (int)json_array_size(requirements);
    for (int i = 0; i < signature->require_count; i++)
        if (!signature_expr_json(signature, NULL, json_array_get(requirements, i), true,
                                 &signature->requirements[i], err))
            return fail_within(err, "requires: ");
    return true;
}

struct signature *signature_parse(json_t *json, ako_error *err)
{
    struct signature *signature = calloc(1, sizeof *signature);
    if (!signature) {
        error_no_memory(err);
        return NULL;
    }
    signature->json = json_incref(json);
    if (parse_signature(signature, err))
        return signature;
    signature_free(signature);
    return NULL;
}

void signature_free(struct signature *signature)
{
    if (!signature)
        return;
    for (int i = 0; i < signature->tensor_count; i++) {
        for (int d = 0; d < MAX_RANK; d++)
            expr_free(signature->tensors[i].shape[d]);
        expr_free(signature->tensors[i].domain.limit);
    }
    for (int i = 0; i < signature->require_count; i++)
        expr_free(signature->requirements[i]);
    json_decref(signature->json);
    free(signature);
}
