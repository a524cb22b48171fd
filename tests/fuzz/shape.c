#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    json_auto_t *shapes = json_array();
    ako_error err = {0};
    bool accepted = spec_parse_shape(fuzz_spec(), text, shapes, &err);
    fuzz_check(accepted, &err);
    if (accepted) { /* a shape's text is a flag that gives one shape */
        g_autofree char *again = spec_shape_text(json_array_get(shapes, 0));
        json_array_clear(shapes);
        g_assert_true(spec_parse_shape(fuzz_spec(), again, shapes, &err));
        g_assert_true(json_array_size(shapes) == 1);
    }
    return 0;
}
