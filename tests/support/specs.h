/* Specs from text, loaded in the sandbox. */
#pragma once
#include "spec/spec.h"
#include "tests/support/sandbox.h"

/* `text` with its first `from`, which must be there, replaced by `to`. The caller g_frees it. */
char *specs_edit(const char *text, const char *from, const char *to);
/* Writes `text` to op.yaml and loads it, or fails the test. The caller owns the spec. */
struct spec *specs_load(const char *text);
/* Asserts that op.yaml with this text is refused as bad input, with both parts in the message. */
void specs_assert_refused(const char *text, const char *place, const char *reason);
/* Compares with JSON that is written with single quotes. */
void specs_assert_json(const json_t *actual, const char *expected);
