#include "base/safetensors.h"
#include <math.h>

enum { MAX_HEADER_BYTES = 100 * 1000 * 1000 };

bool safetensors_open(safetensors *self, const char *path, ako_error *err)
{
    *self = (safetensors){0};
    g_autoptr(GError) error = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(err, AKO_BAD_INPUT, "there is no such file");
    self->file = g_mapped_file_new(path, false, &error);
    if (!self->file)
        return fail(err, AKO_BAD_INPUT, "%s", error->message);
    const char *start = g_mapped_file_get_contents(self->file);
    uint64_t size = g_mapped_file_get_length(self->file), length = UINT64_MAX;
    if (size >= sizeof length)
        memcpy(&length, start, sizeof length);
    if (length <= MAX_HEADER_BYTES && length + sizeof length <= size)
        self->header = json_loadb(start + sizeof length, length, 0, NULL);
    if (!json_is_object(self->header))
        return fail(err, AKO_BAD_INPUT, "%s",
                    size > 16 && strncmp(start, "version https:", 14) == 0
                        ? "this is a Git LFS pointer; run 'git lfs pull'"
                        : "this is not a safetensors file, or it is cut short");
    json_object_del(self->header, "__metadata__");
    self->data = start + sizeof length + length;
    self->bytes = (int64_t)(size - sizeof length - length);
    return true;
}

void safetensors_clear(safetensors *self)
{
    g_clear_pointer(&self->file, g_mapped_file_unref);
    g_clear_pointer(&self->header, json_decref);
}

const char *safetensors_dtype(enum dtype dtype)
{
    static const char *const names[DTYPE_COUNT] = {
        [DTYPE_FP32] = "F32", [DTYPE_FP16] = "F16", [DTYPE_BF16] = "BF16", [DTYPE_FP8] = "F8_E4M3",
        [DTYPE_INT4] = "U8",  [DTYPE_INT8] = "I8",  [DTYPE_INT32] = "I32", [DTYPE_INT64] = "I64"};
    return names[dtype];
}

/* A type's name gives its bits, as in BF16 and F8_E4M3. */
static bool has_right_size(const struct stored_tensor *tensor)
{
    const char *digits = strpbrk(tensor->dtype, G_CSET_DIGITS);
    double bytes = digits ? (double)g_ascii_strtoll(digits, NULL, 10) / 8 : 1;
    for (int i = 0; i < tensor->rank; i++)
        bytes *= tensor->extents[i] < 0 ? NAN : (double)tensor->extents[i];
    return bytes == (double)tensor->bytes;
}

bool safetensors_find(const safetensors *self, const char *key, struct stored_tensor *tensor,
                      ako_error *err)
{
    json_t *entry = json_object_get(self->header, key), *shape = NULL;
    json_int_t begin = 0, end = 0;
    if (!entry)
        return fail(err, AKO_BAD_INPUT, "it holds no tensor '%.200s'", key);
    if (json_unpack(entry, "{ss so s[II]}", "dtype", &tensor->dtype, "shape", &shape,
                    "data_offsets", &begin, &end) != 0 ||
        begin < 0 || end < begin || end > self->bytes)
        return fail(err, AKO_BAD_INPUT, "'%.200s' is damaged, or the file is cut short", key);
    if (json_array_size(shape) > MAX_RANK)
        return fail(err, AKO_BAD_INPUT, "'%.200s' has more than %d dimensions", key, MAX_RANK);
    tensor->rank = (int)json_array_size(shape);
    for (int i = 0; i < tensor->rank; i++)
        tensor->extents[i] = json_integer_value(json_array_get(shape, i));
    tensor->data = self->data + begin;
    tensor->bytes = end - begin;
    return has_right_size(tensor) ||
           fail(err, AKO_BAD_INPUT, "'%.200s' is damaged: its size does not fit its shape", key);
}

static double real_from_bits(enum dtype dtype, uint64_t bits)
{
    static const int fractions[] = {
        [DTYPE_FP32] = 23, [DTYPE_FP16] = 10, [DTYPE_BF16] = 7, [DTYPE_FP8] = 3};
    int width = dtype_info(dtype)->bits, places = fractions[dtype];
    int top = (1 << (width - 1 - places)) - 1, exponent = (int)(bits >> places) & top;
    int one = 1 << places, fraction = (int)(bits & (one - 1));
    double size = ldexp(fraction + (exponent ? one : 0), MAX(exponent, 1) - top / 2 - places);
    if (exponent == top && (dtype != DTYPE_FP8 || fraction == one - 1))
        size = fraction ? NAN : INFINITY;
    return bits >> (width - 1) ? -size : size;
}

double safetensors_value(const struct stored_tensor *tensor, enum dtype dtype, int64_t index)
{
    int width = dtype_info(dtype)->bits;
    uint64_t bits = 0;
    memcpy(&bits, tensor->data + index * width / 8, width / 8);
    return dtype_info(dtype)->is_integer ? (double)((int64_t)(bits << (64 - width)) >> (64 - width))
                                         : real_from_bits(dtype, bits);
}

void safetensors_declare(json_t *header, const char *key, enum dtype dtype, int rank,
                         const int64_t *extents, int64_t *end)
{
    json_t *shape = json_array();
    json_int_t begin = *end, bits = dtype_info(dtype)->bits;
    for (int i = 0; i < rank; i++) {
        bool is_halved = dtype == DTYPE_INT4 && i == rank - 1;
        json_array_append_new(shape, json_integer(extents[i] / (is_halved ? 2 : 1)));
        bits *= extents[i];
    }
    *end += bits / 8;
    json_object_set_new(header, key,
                        json_pack("{ss so s[II]}", "dtype", safetensors_dtype(dtype), "shape",
                                  shape, "data_offsets", begin, (json_int_t)*end));
}

GString *safetensors_preamble(const json_t *header)
{
    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    uint64_t length = (strlen(text) + 7) / 8 * 8;
    GString *preamble = g_string_new_len((const char *)&length, sizeof length);
    g_string_append_printf(preamble, "%-*s", (int)length, text);
    return preamble;
}
