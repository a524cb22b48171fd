/* The names that an expression over a call can use. */
#include "plan/call.h"
#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct scope {
    const struct signature *signature;
    const json_t *params;
    bool axes_only;
};

/* One walk over the scope both finds a name and, for a misspelt one, the nearest. */
struct search {
    const char *wanted;
    struct nearest *nearest; /* NULL when only a match matters */
    struct expr_name found;
    bool is_found, is_ambiguous;
};

static void offer(struct search *search, const char *name, int kind, int64_t value)
{
    if (search->nearest)
        nearest_consider(search->nearest, name);
    if (strcmp(name, search->wanted) != 0)
        return;
    search->is_ambiguous |=
        search->is_found && ((int)search->found.kind != kind || search->found.value != value);
    search->found = (struct expr_name){kind, value};
    search->is_found = true;
}

static void offer_axis(struct search *search, const struct axis *axis, int slot)
{
    offer(search, axis->name, EXPR_SLOT, slot);
    if (axis->kind == AXIS_FIXED || axis->kind == AXIS_OPTION) {
        char upper[EXPR_MAX_NAME + 1] = "";
        for (int i = 0; i < EXPR_MAX_NAME && axis->name[i]; i++)
            upper[i] = (char)toupper((unsigned char)axis->name[i]);
        offer(search, upper, EXPR_SLOT, slot);
    }
    size_t index;
    const json_t *choice;
    json_array_foreach(axis->choices, index, choice) if (json_is_string(choice))
        offer(search, json_string_value(choice), EXPR_CONSTANT, (int64_t)index);
}

static void offer_layout(struct search *search, const struct tensor *tensor, int index)
{
    size_t length = strlen(tensor->name);
    if (!search->nearest && strncmp(search->wanted, tensor->name, length) != 0)
        return;
    int base = index * (int)(sizeof(struct call_tensor) / sizeof(int64_t));
    char name[2 * EXPR_MAX_NAME];
    for (int d = 0; d < tensor->rank; d++) {
        snprintf(name, sizeof name, "%s.stride%d", tensor->name, d);
        offer(search, name, EXPR_SLOT, base + CALL_SLOT_OF(tensors[0].strides) + d);
    }
    snprintf(name, sizeof name, "%s.align", tensor->name);
    offer(search, name, EXPR_SLOT, base + CALL_SLOT_OF(tensors[0].align));
    snprintf(name, sizeof name, "%s.in_place", tensor->name);
    if (tensor->is_output)
        offer(search, name, EXPR_SLOT, base + CALL_SLOT_OF(tensors[0].in_place));
}

static void search_scope(const struct scope *scope, struct search *search)
{
    const struct signature *signature = scope->signature;
    for (int i = 0; i < signature->axis_count; i++)
        offer_axis(search, &signature->axes[i], CALL_AXIS_SLOT(i));
    offer(search, "sizeof(T)", EXPR_CONSTANT, (dtype_info(signature->dtype)->bits + 7) / 8);
    if (scope->axes_only)
        return;
    offer(search, "sm", EXPR_SLOT, CALL_SLOT_OF(sm));
    offer(search, "sm_count", EXPR_SLOT, CALL_SLOT_OF(sm_count));
    for (int i = 0; i < signature->tensor_count; i++)
        offer_layout(search, &signature->tensors[i], i);
    int index = 0;
    const char *name;
    const json_t *value;
    json_object_foreach((json_t *)scope->params, name, value)
        offer(search, name, EXPR_PARAM, index++);
}

static bool holds_word(const json_t *param)
{
    for (size_t i = 0; i < json_array_size(param); i++)
        if (json_is_string(json_array_get(param, i)))
            return true;
    return json_is_string(param);
}

static bool resolve(const void *opaque, const char *name, struct expr_name *found, ako_error *err)
{
    const struct scope *scope = opaque;
    struct search search = {.wanted = name};
    search_scope(scope, &search);
    *found = search.found;
    if (search.is_ambiguous)
        return fail(err, AKO_BAD_INPUT, "'%s' names two things; rename one of them", name);
    if (search.is_found && holds_word(json_object_get(scope->params, name)))
        return fail(err, AKO_BAD_INPUT,
                    "param '%s' holds words, which only the source sees; use integers", name);
    if (search.is_found)
        return true;
    if (signature_tensor(scope->signature, name) >= 0 ||
        signature_scalar(scope->signature, name) >= 0)
        return fail(err, AKO_BAD_INPUT,
                    "'%s' is a tensor or a scalar, which can only be a whole argument", name);
    struct nearest nearest = {.wanted = name};
    search_scope(scope, &(struct search){.wanted = name, .nearest = &nearest});
    const char *cure = scope->axes_only ? "; declare it under 'axes'"
                                        : "; use an axis, or declare it under 'params'";
    return fail(err, AKO_BAD_INPUT, "unknown name '%s'%s", name,
                nearest.hint[0] ? nearest.hint : cure);
}

void signature_suggest(const struct signature *signature, const json_t *params,
                       struct nearest *nearest)
{
    search_scope(&(struct scope){signature, params, false},
                 &(struct search){.wanted = nearest->wanted, .nearest = nearest});
}

int signature_slot(const struct signature *signature, const char *name)
{
    struct search search = {.wanted = name};
    search_scope(&(struct scope){signature, NULL, false}, &search);
    return search.is_found && search.found.kind == EXPR_SLOT ? (int)search.found.value : -1;
}

struct expr *signature_expr(const struct signature *signature, const json_t *params,
                            const char *text, ako_error *err)
{
    return expr_parse(text, resolve, &(struct scope){signature, params, false}, err);
}

bool signature_expr_json(const struct signature *signature, const json_t *params,
                         const json_t *json, bool axes_only, struct expr **expr, ako_error *err)
{
    char number[24];
    const char *text = json_string_value(json);
    *expr = NULL;
    if (json_is_integer(json) || json_is_boolean(json)) {
        snprintf(number, sizeof number, "%lld", json_integer_value(json) + json_is_true(json));
        text = number;
    }
    if (!text)
        return fail(err, AKO_BAD_INPUT, "expected an integer expression");
    *expr = expr_parse(text, resolve, &(struct scope){signature, params, axes_only}, err);
    return *expr != NULL;
}
