#include "export/empty_axes.h"
#include "check/formula.h"
#include "plan/call.h"

static bool has_axis(const struct tensor *tensor, int axis)
{
    for (int d = 0; d < tensor->rank; d++)
        if (expr_uses_slot(tensor->shape[d], CALL_AXIS_SLOT(axis)))
            return true;
    return false;
}

static bool is_read_outside_reductions(const struct spec *spec, const char *tensor,
                                       const char *axis)
{
    g_autofree char *pattern = g_strdup_printf(
        "\\b(?:sum|max|min)\\s*\\(\\s*\\w+\\s*,\\s*%s\\s*,((?:[^()]|\\((?1)\\))*+)\\)", axis);
    g_autoptr(GRegex) reduction = g_regex_new(pattern, 0, 0, NULL);
    for (guint i = 0; i < spec->statements->len; i++) {
        const struct statement *statement = spec->statements->pdata[i];
        g_autofree char *rest =
            g_regex_replace_literal(reduction, statement->expression, -1, 0, "0", 0, NULL);
        if (!rest || formula_mentions(rest, tensor))
            return true;
    }
    return false;
}

/* With the axis at 0, such a tensor has no legal value. */
static bool must_index(const struct tensor *tensor, int axis)
{
    return tensor->domain.kind == DOMAIN_BELOW && !tensor->partly_used &&
           expr_uses_slot(tensor->domain.limit, CALL_AXIS_SLOT(axis));
}

static bool may_be_empty(const struct spec *spec, int axis)
{
    const struct signature *signature = spec_signature(spec);
    int inputs = 0;
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (must_index(tensor, axis))
            return false;
        if (tensor->is_output || !has_axis(tensor, axis))
            continue;
        if (!tensor->partly_used &&
            is_read_outside_reductions(spec, tensor->name, signature->axes[axis].name))
            return false;
        inputs++;
    }
    return inputs > 0;
}

json_t *empty_axes_of(const struct spec *spec)
{
    const struct signature *signature = spec_signature(spec);
    json_t *axes = json_object();
    for (int i = 0; !spec->function && i < signature->axis_count; i++)
        if (signature->axes[i].kind != AXIS_OPTION && may_be_empty(spec, i))
            json_object_set_new(axes, signature->axes[i].name, json_true());
    return axes;
}
