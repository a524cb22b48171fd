/* Finds a call's axes from its tensors' shapes and its settings. */
#include "base/expr_tree.h"
#include "runtime/runtime.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_EQUAL_EXTENTS = 4096 }; /* axis values that may round to one extent */

static unsigned axes_used(const struct signature *signature, const struct expr *expr)
{
    unsigned uses = 0;
    for (int i = 0; i < signature->axis_count; i++)
        uses |= (unsigned)expr_uses_slot(expr, CALL_AXIS_SLOT(i)) << i;
    return uses;
}

void axes_index(ako_op *op)
{
    for (int i = 0; i < op->any->tensor_count; i++) {
        const struct tensor *tensor = &op->any->tensors[i];
        for (int d = 0; d < tensor->rank; d++) {
            unsigned uses = axes_used(op->any, tensor->shape[d]);
            int axis = uses && tensor->shape[d]->count == 1 ? __builtin_ctz(uses) : -1;
            op->dimensions[i][d] = (struct dimension){(int8_t)axis, (uint16_t)uses};
            if (d == 0 && axis >= 0 && op->any->axes[axis].kind == AXIS_DYNAMIC)
                op->flattens |= 1U << i;
        }
    }
}

static bool is_word(const char *word, const char *text, size_t length)
{
    return word && strncmp(word, text, length) == 0 && !word[length];
}

static bool read_value(const struct axis *axis, const char *text, size_t length, int64_t *value,
                       ako_error *err)
{
    size_t count = json_array_size(axis->choices);
    for (size_t i = 0; i < count; i++)
        if (is_word(json_string_value(json_array_get(axis->choices, i)), text, length)) {
            *value = (int64_t)i;
            return true;
        }
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    bool is_number = length && end == text + length && !errno;
    for (size_t i = 0; is_number && i < count; i++) {
        const json_t *choice = json_array_get(axis->choices, i);
        if (json_is_integer(choice) && json_integer_value(choice) == *value)
            return true;
    }
    if (is_number && !count && *value >= 0)
        return true;
    autofree char *choices = count ? json_dumps(axis->choices, 0) : NULL;
    return fail(err, AKO_BAD_INPUT, "%s is '%.*s'; it must be %s%s", axis->name, (int)length, text,
                choices ? "one of " : "a size", choices ? choices : "");
}

static bool read_settings(const struct signature *signature, const char *text, struct call *call,
                          unsigned *known, ako_error *err)
{
    while (*text) {
        size_t length = strcspn(text, "=,");
        int axis = 0;
        while (axis < signature->axis_count && !is_word(signature->axes[axis].name, text, length))
            axis++;
        if (axis == signature->axis_count || text[length] != '=')
            return fail(err, AKO_BAD_INPUT, "'%.*s' is not an option or axis with a value",
                        (int)length, text);
        text += length + 1;
        length = strcspn(text, ",");
        if (!read_value(&signature->axes[axis], text, length, &call->axes[axis], err))
            return false;
        *known |= 1U << axis;
        text += length + (text[length] == ',');
    }
    return true;
}

static int64_t extent_at(const struct expr *expr, struct call *call, int axis, int64_t value)
{
    int64_t extent;
    call->axes[axis] = value;
    return expr_eval(expr, CALL_SLOTS(call), NULL, &extent, NULL) ? extent : INT64_MAX;
}

static bool requirements_allow(const struct signature *signature, const struct call *call,
                               unsigned known)
{
    for (int i = 0; i < signature->require_count; i++) {
        int64_t holds;
        if (!(axes_used(signature, signature->requirements[i]) & ~known) &&
            (!expr_eval(signature->requirements[i], CALL_SLOTS(call), NULL, &holds, NULL) ||
             !holds))
            return false;
    }
    return true;
}

/* Solves expr == extent for an axis with which it rises. False unless one value stands out. */
static bool solve(const struct signature *signature, const struct expr *expr, int64_t extent,
                  int axis, unsigned known, struct call *call)
{
    int64_t low = 0, high = 1, solution = -1;
    while (high < MAX_SPAN && extent_at(expr, call, axis, high) < extent)
        high *= 2;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (extent_at(expr, call, axis, middle) < extent)
            low = middle + 1;
        else
            high = middle;
    }
    if (extent_at(expr, call, axis, low + 1) != extent) {
        call->axes[axis] = low; /* if it does not fit either, the check of extents says so */
        return true;
    }
    for (int64_t value = low; extent_at(expr, call, axis, value) == extent; value++) {
        bool is_allowed = requirements_allow(signature, call, known | 1U << axis);
        if (value - low == MAX_EQUAL_EXTENTS || (is_allowed && solution >= 0))
            return false;
        solution = is_allowed ? value : solution;
    }
    call->axes[axis] = solution;
    return solution >= 0;
}

static bool solve_one(const ako_op *op, const struct signature *signature, int count,
                      struct call *call, unsigned *known)
{
    for (int i = 0; i < count; i++)
        for (int d = 0; d < signature->tensors[i].rank; d++) {
            unsigned unknown = op->dimensions[i][d].uses & ~*known;
            if (__builtin_popcount(unknown) == 1 &&
                solve(signature, signature->tensors[i].shape[d], call->tensors[i].extents[d],
                      __builtin_ctz(unknown), *known, call)) {
                *known |= unknown;
                return true;
            }
        }
    return false;
}

static bool solve_rest(const ako_op *op, const struct signature *signature, int count,
                       struct call *call, unsigned known, ako_error *err)
{
    while (solve_one(op, signature, count, call, &known))
        continue;
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        if (known >> i & 1)
            continue;
        if (json_array_size(axis->choices) == 1) {
            call->axes[i] = json_integer_value(json_array_get(axis->choices, 0));
            continue;
        }
        autofree char *choices = axis->choices ? json_dumps(axis->choices, 0) : NULL;
        return fail(err, AKO_BAD_INPUT, "the tensors do not give %s; set %s= to %s%s", axis->name,
                    axis->name, choices ? "one of " : "its size", choices ? choices : "");
    }
    return true;
}

static bool check_extents(const struct signature *signature, int count, const struct call *call,
                          ako_error *err)
{
    for (int i = 0; i < count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        for (int d = 0; d < tensor->rank; d++) {
            int64_t extent;
            if (!expr_eval(tensor->shape[d], CALL_SLOTS(call), NULL, &extent, err))
                return false;
            if (extent != call->tensors[i].extents[d])
                return fail(err, AKO_BAD_INPUT,
                            "dimension %d of %s is %" PRId64 "; it must be %s, which is %" PRId64,
                            d, tensor->name, call->tensors[i].extents[d],
                            expr_text(tensor->shape[d]), extent);
        }
    }
    return true;
}

bool axes_infer(const ako_op *op, const struct signature *signature, const char *settings,
                int count, struct call *call, ako_error *err)
{
    unsigned known = 0;
    bool is_plain = true; /* each dimension is an axis, and all agree */
    if (settings && !read_settings(signature, settings, call, &known, err))
        return false;
    for (int i = 0; i < count; i++)
        for (int d = 0; d < signature->tensors[i].rank; d++) {
            int axis = (int)op->dimensions[i][d].axis;
            if (axis < 0 || known >> axis & 1) {
                is_plain &= axis >= 0 && call->axes[axis] == call->tensors[i].extents[d];
                continue;
            }
            call->axes[axis] = call->tensors[i].extents[d];
            known |= 1U << axis;
        }
    if (known != (1U << signature->axis_count) - 1 &&
        !solve_rest(op, signature, count, call, known, err))
        return false;
    return is_plain || check_extents(signature, count, call, err);
}
