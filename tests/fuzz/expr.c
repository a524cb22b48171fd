#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    const struct call call = {.sm = 90, .axes = {INT64_MAX, INT64_MIN, -1, 1}};
    ako_error err = {0};
    int64_t value;
    struct expr *expr = signature_expr(spec_signature(fuzz_spec()), NULL, text, &err);
    fuzz_check(expr, &err);
    if (expr)
        expr_eval(expr, CALL_SLOTS(&call), NULL, &value, &err);
    expr_free(expr);
    return 0;
}
