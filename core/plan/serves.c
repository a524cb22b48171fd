#include "plan/serves.h"

bool serves_parse(const json_t *json, const struct signature *signature, struct serves *serves,
                  ako_error *err)
{
    serves->max_span = json_integer_value(json_object_get(json, "max_span"));
    for (int i = 0; i < signature->axis_count; i++) {
        const char *name = signature->axes[i].name;
        json_t *range = json_object_get(json_object_get(json, "axes"), name);
        serves->axes[i].low = INT64_MIN;
        serves->axes[i].high = INT64_MAX;
        if (range && json_unpack(range, "[II!]", &serves->axes[i].low, &serves->axes[i].high) != 0)
            return fail(err, AKO_BAD_INPUT, "the range of %s is not [low, high]", name);
    }
    return true;
}

bool serves_call(const struct serves *serves, const struct signature *signature,
                 const struct call *call)
{
    for (int i = 0; i < signature->axis_count; i++)
        if (call->axes[i] < serves->axes[i].low || call->axes[i] > serves->axes[i].high)
            return false;
    for (int i = 0; i < signature->tensor_count; i++)
        if (call_span(signature, call, i) > serves->max_span)
            return false;
    return true;
}
