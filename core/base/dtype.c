#include "base/dtype.h"
#include <strings.h>

enum { MAX_SPELLINGS = 4 };

static const struct {
    struct dtype_info info;
    const char *spellings[MAX_SPELLINGS];
} dtypes[DTYPE_COUNT] = {
    [DTYPE_FP32] = {{"fp32", "float", 32, false}, {"float32", "float", "f32"}},
    [DTYPE_FP16] = {{"fp16", "__half", 16, false}, {"float16", "half", "f16"}},
    [DTYPE_BF16] = {{"bf16", "__nv_bfloat16", 16, false}, {"bfloat16"}},
    [DTYPE_FP8] = {{"fp8", "__nv_fp8_e4m3", 8, false},
                   {"e4m3", "fp8_e4m3", "float8_e4m3", "float8_e4m3fn"}},
    [DTYPE_INT4] = {{"int4", "unsigned char", 4, true}, {"i4"}},
    [DTYPE_INT8] = {{"int8", "signed char", 8, true}, {"i8"}},
    [DTYPE_INT32] = {{"int32", "int", 32, true}, {"i32", "int"}},
    [DTYPE_INT64] = {{"int64", "long long", 64, true}, {"i64", "long"}},
};

const struct dtype_info *dtype_info(enum dtype dtype)
{
    return &dtypes[dtype].info;
}

static bool is_spelling(enum dtype dtype, const char *text)
{
    for (int i = 0; i < MAX_SPELLINGS && dtypes[dtype].spellings[i]; i++)
        if (strcasecmp(text, dtypes[dtype].spellings[i]) == 0)
            return true;
    return strcasecmp(text, dtypes[dtype].info.name) == 0;
}

bool dtype_parse(const char *text, enum dtype *dtype, ako_error *err)
{
    static const char prefix[] = "torch.";
    const char *bare =
        strncasecmp(text, prefix, sizeof prefix - 1) ? text : text + sizeof prefix - 1;
    for (enum dtype each = 0; each < DTYPE_COUNT; each++)
        if (is_spelling(each, bare)) {
            *dtype = each;
            return true;
        }
    return fail(
        err, AKO_BAD_INPUT,
        "the dtype '%.64s' is not supported; use fp32, fp16, bf16, fp8, int4, int8, int32 or int64",
        text);
}
