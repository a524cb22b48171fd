/* What the files of real inputs hold, and which cases they fit. */
#include "spec/real_inputs.h"
#include "base/safetensors.h"
#include "spec/reader.h"
#include <inttypes.h>

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *object_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

/* Outputs that were saved beside the inputs are passed over. */
static bool list_file(const struct signature *signature, json_t *entry, ako_error *err)
{
    g_auto(safetensors) file = {0};
    const char *path = text_at(entry, "file"), *key;
    json_t *unused;
    if (!safetensors_open(&file, path, err))
        return fail_within(err, "%s: ", path);
    json_object_foreach(file.header, key, unused)
    {
        int index = signature_tensor(signature, key);
        if (index < 0)
            return fail(err, AKO_BAD_INPUT,
                        "%s holds '%.200s', which is no tensor of %s; rename it, or say which "
                        "tensor is which input under the spec's 'real_inputs'",
                        path, key, signature->op);
        if (!signature->tensors[index].is_output)
            json_object_set_new(object_at(entry, "tensors"), key,
                                json_pack("{ss ss}", "file", path, "key", key));
    }
    return json_object_size(json_object_get(entry, "tensors")) > 0 ||
           fail(err, AKO_BAD_INPUT, "%s holds no input of %s", path, signature->op);
}

/* Notes a tensor's extents in `source`, and in `shape` those that are an axis. */
static bool note_extents(const struct signature *signature, const struct tensor *tensor,
                         const struct stored_tensor *stored, json_t *source, json_t *shape,
                         ako_error *err)
{
    json_t *extents = add_array(source, "extents");
    if (MAX(stored->rank, 1) != tensor->rank)
        return fail(err, AKO_BAD_INPUT, "'%s' has %d dimensions, and the op takes %d", tensor->name,
                    stored->rank, tensor->rank);
    for (int i = 0; i < tensor->rank; i++) {
        bool is_halved = tensor->dtype == DTYPE_INT4 && i == tensor->rank - 1;
        int64_t extent = stored->rank ? stored->extents[i] * (is_halved ? 2 : 1) : 1;
        const char *axis = expr_text(tensor->shape[i]);
        const json_t *known = json_object_get(shape, axis);
        json_array_append_new(extents, json_integer(extent));
        if (known && json_integer_value(known) != extent)
            return fail(err, AKO_BAD_INPUT, "'%s' has %s=%" PRId64 ", and elsewhere it is %lld",
                        tensor->name, axis, extent, json_integer_value(known));
        if (signature_axis(signature, axis) >= 0)
            json_object_set_new(shape, axis, json_integer(extent));
    }
    return true;
}

/* Clears the bit of each value of T at which the input has another type. */
static bool narrow_dtypes(const struct spec *spec, int index, const struct stored_tensor *stored,
                          json_t *entry, ako_error *err)
{
    json_int_t before = json_integer_value(json_object_get(entry, "dtypes")), after = 0;
    const struct tensor *wanted = NULL;
    for (int i = spec->dtype_count - 1; i >= 0; i--) {
        if (!(before >> spec->dtypes[i] & 1))
            continue;
        wanted = &spec->signatures[spec->dtypes[i]]->tensors[index];
        after |= g_str_equal(safetensors_dtype(wanted->dtype), stored->dtype) << spec->dtypes[i];
    }
    json_object_set_new(entry, "dtypes", json_integer(after));
    return after || !wanted ||
           fail(err, AKO_BAD_INPUT, "'%s' is %.16s; save it as %s", wanted->name, stored->dtype,
                safetensors_dtype(wanted->dtype));
}

static bool open_tensor(const struct spec *spec, json_t *entry, const char *input,
                        GChecksum *checksum, ako_error *err)
{
    const struct signature *signature = spec_signature(spec);
    json_t *source = json_object_get(json_object_get(entry, "tensors"), input);
    int index = signature_tensor(signature, input);
    g_auto(safetensors) file = {0};
    struct stored_tensor stored;
    if (index < 0 || signature->tensors[index].is_output)
        return fail(err, AKO_BAD_INPUT, "%s has no input '%.64s'", spec->op, input);
    if (!safetensors_open(&file, text_at(source, "file"), err) ||
        !safetensors_find(&file, text_at(source, "key"), &stored, err) ||
        !narrow_dtypes(spec, index, &stored, entry, err) ||
        !note_extents(signature, &signature->tensors[index], &stored, source,
                      json_object_get(entry, "shape"), err))
        return fail_within(err, "%s: ", text_at(source, "file"));
    g_checksum_update(checksum, (const guchar *)input, (gssize)strlen(input) + 1);
    g_checksum_update(checksum, (const guchar *)stored.data, stored.bytes);
    return true;
}

static bool open_entry(const struct spec *spec, json_t *entry, ako_error *err)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    const char *input;
    json_t *source;
    json_object_set_new(entry, "dtypes", json_integer(-1));
    object_at(entry, "shape");
    if (json_object_get(entry, "file") && !list_file(spec_signature(spec), entry, err))
        return false;
    json_object_del(entry, "file");
    json_object_foreach(object_at(entry, "tensors"), input, source)
    {
        if (!open_tensor(spec, entry, input, checksum, err))
            return false;
    }
    json_auto_t *rest = json_pack("[OO]", object_at(entry, "shape"), object_at(entry, "scalars"));
    g_autofree char *text = json_dumps(rest, JSON_SORT_KEYS);
    g_checksum_update(checksum, (const guchar *)text, -1);
    json_object_set_new(entry, "digest", json_string(g_checksum_get_string(checksum)));
    return true;
}

bool real_inputs_open(struct spec *spec, ako_error *err)
{
    for (size_t i = 0; i < json_array_size(spec->real_inputs); i++)
        if (!open_entry(spec, json_array_get(spec->real_inputs, i), err))
            return fail_within(err, "real inputs of %s: ", spec->op);
    return true;
}

bool real_inputs_shapes(const struct spec *spec, const json_t *entry, json_t *shapes,
                        ako_error *err)
{
    const struct signature *signature = spec_signature(spec);
    const json_t *shape = json_object_get(entry, "shape");
    for (int i = 0; i < signature->axis_count; i++)
        if (signature->axes[i].kind != AXIS_OPTION &&
            !json_object_get(shape, signature->axes[i].name))
            return true;
    g_autofree char *text = spec_shape_text(shape);
    return spec_parse_shape(spec, text, shapes, err) ||
           fail_within(err, "the real inputs '%s' do not fit: ", text_at(entry, "name"));
}

bool real_inputs_fit_dtype(const json_t *entry, enum dtype dtype)
{
    return json_integer_value(json_object_get(entry, "dtypes")) >> dtype & 1;
}

static bool has_extents(const json_t *entry, const struct signature *signature,
                        const struct call *call)
{
    for (int i = 0; i < signature->tensor_count; i++) {
        const json_t *extents = json_object_get(
            json_object_get(json_object_get(entry, "tensors"), signature->tensors[i].name),
            "extents");
        for (size_t k = 0; k < json_array_size(extents); k++)
            if (json_integer_value(json_array_get(extents, k)) != call->tensors[i].extents[k])
                return false;
    }
    return true;
}

bool real_inputs_fit_case(const json_t *entry, const struct signature *signature,
                          const json_t *shape, struct call *own)
{
    json_auto_t *moved = json_deep_copy(shape);
    struct call call;
    json_object_update(moved, json_object_get(entry, "shape"));
    if (!real_inputs_fit_dtype(entry, signature->dtype) ||
        !call_from_json(signature, shape, &call, NULL) ||
        !call_from_json(signature, moved, own, NULL))
        return false;
    json_auto_t *wanted = call_class(signature, &call), *found = call_class(signature, own);
    return json_equal(wanted, found) && has_extents(entry, signature, own);
}

json_t *real_inputs_of_case(const struct spec *spec, enum dtype dtype, const json_t *shape)
{
    const struct signature *signature = spec->signatures[dtype];
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    json_auto_t *found = json_object();
    json_t *entries = add_array(found, "entries"), *entry;
    struct call call, own;
    size_t i;
    json_array_foreach(spec->real_inputs, i, entry)
    {
        if (!real_inputs_fit_case(entry, signature, shape, &own))
            continue;
        if (!json_object_get(found, "timed") && call_from_json(signature, shape, &call, NULL) &&
            memcmp(call.axes, own.axes, signature->axis_count * sizeof *own.axes) == 0)
            json_object_set_new(found, "timed", json_integer((json_int_t)json_array_size(entries)));
        json_array_append(entries, entry);
        g_checksum_update(checksum, (const guchar *)text_at(entry, "digest"), -1);
    }
    json_object_set_new(found, "digest", json_stringn(g_checksum_get_string(checksum), 16));
    return json_array_size(entries) ? json_incref(found) : NULL;
}
