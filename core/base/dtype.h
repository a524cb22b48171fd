/* Element types. Device code includes this file too, so it includes nothing. */
#pragma once

enum dtype {
    DTYPE_FP32,
    DTYPE_FP16,
    DTYPE_BF16,
    DTYPE_FP8,  /* e4m3 */
    DTYPE_INT4, /* two to a byte, the even element in the low half */
    DTYPE_INT8,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_COUNT
};

#ifndef __cplusplus
#include "base/error.h"

struct dtype_info {
    const char *name;      /* "bf16" */
    const char *cuda_type; /* "__nv_bfloat16" */
    int bits;
    bool is_integer;
};

const struct dtype_info *dtype_info(enum dtype dtype);
/* Takes any case and the usual spellings: BF16, bfloat16, half, float32, torch.float16. */
bool dtype_parse(const char *text, enum dtype *dtype, ako_error *err);
#endif
