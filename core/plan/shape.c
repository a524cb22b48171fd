/* A call to and from JSON. */
#include "plan/call.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_SIZE = EXPR_MAX_NAME + 24, CLASS_ALIGN_BYTES = 16 };

/* "x.align", or "x.stride0" for a `dimension` that is not negative. */
static const char *layout_key(char key[KEY_SIZE], const struct tensor *tensor, const char *part,
                              int dimension)
{
    snprintf(key, KEY_SIZE, "%s.%s%.*d", tensor->name, part, dimension >= 0,
             dimension >= 0 ? dimension : 0);
    return key;
}

/* Leaves *value alone if the shape lacks the key. */
static void read_layout(const json_t *shape, const struct tensor *tensor, const char *part,
                        int dimension, int64_t *value)
{
    char key[KEY_SIZE];
    const json_t *json = json_object_get(shape, layout_key(key, tensor, part, dimension));
    if (json)
        *value = json_integer_value(json) + json_is_true(json);
}

bool call_is_length_key(const struct signature *signature, const char *key)
{
    char known[KEY_SIZE];
    for (int i = 0; i < signature->tensor_count; i++) {
        const struct tensor *tensor = &signature->tensors[i];
        if (domain_gives_lengths(&tensor->domain) &&
            (strcmp(key, layout_key(known, tensor, "typical", -1)) == 0 ||
             strcmp(key, layout_key(known, tensor, "spread", -1)) == 0))
            return true;
    }
    return false;
}

static bool check_key(const struct signature *signature, const char *key, const json_t *value,
                      ako_error *err)
{
    if (signature_axis(signature, key) >= 0 ||
        (strcmp(key, "whole") == 0 && json_is_boolean(value)))
        return true;
    if ((strchr(key, '.') && signature_slot(signature, key) >= 0) ||
        call_is_length_key(signature, key))
        return json_is_integer(value) || json_is_boolean(value) ||
               fail(err, AKO_BAD_INPUT, "%s must be an integer", key);
    struct nearest nearest = {.wanted = key};
    signature_suggest(signature, NULL, &nearest);
    return fail(err, AKO_BAD_INPUT, "%s has no axis or layout '%s'%s", signature->op, key,
                nearest.hint);
}

static bool read_axis(const struct axis *axis, const json_t *json, int64_t *value, ako_error *err)
{
    if (!json)
        return fail(err, AKO_BAD_INPUT, "the shape does not give '%s'; add %s=...", axis->name,
                    axis->name);
    *value = json_integer_value(json);
    if (axis->kind != AXIS_OPTION)
        return json_is_integer(json) ||
               fail(err, AKO_BAD_INPUT, "%s must be an integer", axis->name);
    for (size_t i = 0; i < json_array_size(axis->choices); i++)
        if (json_equal(json, json_array_get(axis->choices, i))) {
            *value = json_is_string(json) ? (int64_t)i : *value;
            return true;
        }
    char *choices = json_dumps(axis->choices, 0);
    error_set(err, AKO_BAD_INPUT, "%s must be one of %s", axis->name,
              choices ? choices : "its choices");
    free(choices);
    return false;
}

/* The stride of dimension d with no padding after each of its slices. */
static int64_t tight_stride(const struct call_tensor *layout, int rank, int d)
{
    return d == rank - 1 ? 1 : layout->strides[d + 1] * layout->extents[d + 1];
}

static bool read_strides(const json_t *shape, const struct tensor *tensor,
                         struct call_tensor *layout, ako_error *err)
{
    for (int d = tensor->rank - 1; d >= 0; d--) {
        int64_t tight = tight_stride(layout, tensor->rank, d), stride = tight, slice;
        read_layout(shape, tensor, "stride", d, &stride);
        if (stride != tight && (!tensor->strided || d == tensor->rank - 1))
            return fail(err, AKO_BAD_INPUT, "%s.stride%d must be %" PRId64 ": %s", tensor->name, d,
                        tight,
                        tensor->strided ? "the last dimension is always dense"
                                        : "the spec does not mark the tensor 'strided'");
        if (stride < tight || __builtin_mul_overflow(stride, layout->extents[d], &slice))
            return fail(err, AKO_BAD_INPUT,
                        "%s.stride%d must be at least %" PRId64
                        ", and the tensor below 2^52 elements",
                        tensor->name, d, tight);
        if (stride != tight && stride % 2 != 0 && tensor->dtype == DTYPE_INT4)
            return fail(err, AKO_BAD_INPUT, "%s.stride%d must be even for int4", tensor->name, d);
        layout->strides[d] = stride;
    }
    return true;
}

static bool read_align(const json_t *shape, const struct tensor *tensor, struct call_tensor *layout,
                       ako_error *err)
{
    int least = (dtype_info(tensor->dtype)->bits + 7) / 8;
    read_layout(shape, tensor, "align", -1, &layout->align);
    if (layout->align < least || layout->align > FULL_ALIGN_BYTES ||
        (layout->align & (layout->align - 1)) != 0)
        return fail(err, AKO_BAD_INPUT, "%s.align must be a power of two from %d to %d",
                    tensor->name, least, FULL_ALIGN_BYTES);
    return true;
}

static bool take_input_layout(const struct signature *signature, const json_t *shape,
                              struct call *call, int index, ako_error *err)
{
    const struct tensor *tensor = &signature->tensors[index];
    struct call_tensor *layout = &call->tensors[index];
    *layout = call->tensors[tensor->alias];
    for (int d = 0; d < tensor->rank; d++)
        read_layout(shape, tensor, "stride", d, &layout->strides[d]);
    read_layout(shape, tensor, "align", -1, &layout->align);
    const char *input = signature->tensors[tensor->alias].name;
    if (memcmp(layout, &call->tensors[tensor->alias], sizeof *layout) != 0)
        return fail(err, AKO_BAD_INPUT, "%s is in place, so give the layout of %s alone",
                    tensor->name, input);
    if (!tensor->strided && !call_is_dense(signature, call, tensor->alias))
        return fail(err, AKO_BAD_INPUT,
                    "%s is not 'strided', so it cannot be in place of a strided %s", tensor->name,
                    input);
    layout->in_place = 1;
    return true;
}

static bool read_lengths(const json_t *shape, const struct tensor *tensor, struct call *call,
                         int index, ako_error *err)
{
    int64_t typical = 0, spread = 0, most = 0;
    read_layout(shape, tensor, "typical", -1, &typical);
    read_layout(shape, tensor, "spread", -1, &spread);
    if (!expr_eval(tensor->domain.limit, CALL_SLOTS(call), NULL, &most, err))
        return false;
    int64_t steps = call->tensors[index].extents[tensor->rank - 1] - 1;
    if (tensor->domain.kind == DOMAIN_OFFSETS && typical && !tensor->domain.may_end_short)
        return fail(err, AKO_BAD_INPUT, "%s always ends at %s, so set that instead of %s.typical",
                    tensor->name, expr_text(tensor->domain.limit), tensor->name);
    if (tensor->domain.kind == DOMAIN_OFFSETS && steps > 0)
        most /= steps;
    if (typical < 0 || typical > most || typical > INT32_MAX)
        return fail(err, AKO_BAD_INPUT, "%s.typical must be from 1 to %" PRId64 " to fit in %s",
                    tensor->name, most, expr_text(tensor->domain.limit));
    if (spread < 0 || spread > 100)
        return fail(err, AKO_BAD_INPUT, "%s.spread is a percentage, from 0 to 100", tensor->name);
    call->lengths[index].typical = (int32_t)typical;
    call->lengths[index].spread = (int32_t)spread;
    return true;
}

static bool read_tensor(const struct signature *signature, const json_t *shape, struct call *call,
                        int index, ako_error *err)
{
    const struct tensor *tensor = &signature->tensors[index];
    int64_t in_place = tensor->updates;
    read_layout(shape, tensor, "in_place", -1, &in_place);
    if (in_place ? in_place != 1 || tensor->alias < 0 : tensor->updates)
        return fail(err, AKO_BAD_INPUT,
                    "%s.in_place cannot be %" PRId64 "; see 'may_alias' and 'updates' in the spec",
                    tensor->name, in_place);
    if (in_place)
        return take_input_layout(signature, shape, call, index, err);
    return read_strides(shape, tensor, &call->tensors[index], err) &&
           read_align(shape, tensor, &call->tensors[index], err) &&
           (!domain_gives_lengths(&tensor->domain) ||
            read_lengths(shape, tensor, call, index, err));
}

static double usual_value(const struct scalar *scalar)
{
    double middle = scalar->low / 2 + scalar->high / 2;
    if (scalar->has_default)
        return scalar->default_value;
    return scalar->dtype == DTYPE_FP32 ? middle : (double)(int64_t)middle;
}

bool call_from_json(const struct signature *signature, const json_t *shape, struct call *call,
                    ako_error *err)
{
    *call = (struct call){0};
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)shape, key,
                        value) if (!check_key(signature, key, value, err)) return false;
    for (int i = 0; i < signature->axis_count; i++)
        if (!read_axis(&signature->axes[i], json_object_get(shape, signature->axes[i].name),
                       &call->axes[i], err))
            return false;
    for (int i = 0; i < signature->scalar_count; i++)
        call->scalars[i] = usual_value(&signature->scalars[i]);
    if (!call_resize(signature, call, err))
        return false;
    for (int i = 0; i < signature->tensor_count; i++)
        if (!read_tensor(signature, shape, call, i, err))
            return false;
    /* Again, to bound the spans and to lower each alignment to what the strides allow. */
    return call_resize(signature, call, err);
}

static json_t *axis_to_json(const struct axis *axis, int64_t value)
{
    const char *word = json_string_value(json_array_get(axis->choices, value));
    return word ? json_string(word) : json_integer(value);
}

static void write_tensor(const struct signature *signature, const struct call *call, int index,
                         json_t *shape)
{
    const struct tensor *tensor = &signature->tensors[index];
    const struct call_tensor *layout = &call->tensors[index];
    char key[KEY_SIZE];
    if (layout->in_place) {
        if (!tensor->updates)
            json_object_set_new(shape, layout_key(key, tensor, "in_place", -1), json_integer(1));
        return;
    }
    for (int d = 0; d < tensor->rank - 1; d++)
        if (layout->strides[d] != tight_stride(layout, tensor->rank, d))
            json_object_set_new(shape, layout_key(key, tensor, "stride", d),
                                json_integer(layout->strides[d]));
    if (call->lengths[index].typical)
        json_object_set_new(shape, layout_key(key, tensor, "typical", -1),
                            json_integer(call->lengths[index].typical));
    if (call->lengths[index].spread)
        json_object_set_new(shape, layout_key(key, tensor, "spread", -1),
                            json_integer(call->lengths[index].spread));
    struct call aligned = *call;
    aligned.tensors[index].address = 0;
    if (layout->align < call_align(signature, &aligned, index))
        json_object_set_new(shape, layout_key(key, tensor, "align", -1),
                            json_integer(layout->align));
}

json_t *call_to_json(const struct signature *signature, const struct call *call)
{
    json_t *shape = json_object();
    for (int i = 0; i < signature->axis_count; i++)
        json_object_set_new(shape, signature->axes[i].name,
                            axis_to_json(&signature->axes[i], call->axes[i]));
    for (int i = 0; i < signature->tensor_count; i++)
        write_tensor(signature, call, i, shape);
    return shape;
}

struct call_layout call_layout_class(const struct signature *signature, const struct call *call)
{
    struct call_layout layout = {.align = CLASS_ALIGN_BYTES};
    for (int i = 0; i < signature->tensor_count; i++) {
        layout.strided |= !call_is_dense(signature, call, i) << i;
        layout.in_place |= (call->tensors[i].in_place && !signature->tensors[i].updates) << i;
        if (call->tensors[i].align < layout.align)
            layout.align = (uint16_t)call->tensors[i].align;
    }
    return layout;
}

static char *write_names(char *end, const char *label, const struct signature *signature,
                         unsigned tensors)
{
    for (int i = 0; i < signature->tensor_count; i++)
        if (tensors >> i & 1) {
            end = stpcpy(stpcpy(end, label), signature->tensors[i].name);
            label = ",";
        }
    return end;
}

json_t *call_class(const struct signature *signature, const struct call *call)
{
    json_t *shape = json_object();
    for (int i = 0; i < signature->axis_count; i++) {
        const struct axis *axis = &signature->axes[i];
        int64_t value = axis->kind == AXIS_DYNAMIC ? call_bucket(call->axes[i]) : call->axes[i];
        if (axis->kind != AXIS_CAPACITY)
            json_object_set_new(shape, axis->name, axis_to_json(axis, value));
    }
    struct call_layout layout = call_layout_class(signature, call);
    char text[2 * MAX_TENSORS * KEY_SIZE] = " contiguous";
    char *end = write_names(text, " strided=", signature, layout.strided);
    if (layout.align < CLASS_ALIGN_BYTES)
        end += snprintf(end, KEY_SIZE, " align=%d", layout.align);
    write_names(end, " in_place=", signature, layout.in_place);
    return json_pack("{s:o, s:s}", "shape", shape, "layout", text + 1);
}
