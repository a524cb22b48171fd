/* Made-up decisions, for tests of what stores and shows them. */
#pragma once
#include "cache/cache.h"

/* A whole entry for bf16 on "Test GPU". The winner `fast:THREADS=256` takes `time_us`, and
 * `fast:THREADS=128` 1.25 and the reference 4 times that, each with a noise of 1%. `cut` is wrong
 * and `wide` is skipped. The caller owns it. */
json_t *entries_make(const char *op, int rows, int hidden, double time_us);
/* Sets the member at a dotted path, taking `value`. Returns `json`. */
json_t *entries_set(json_t *json, const char *path, json_t *value);
/* Adds the array `entries`, which it takes, to the cache at `path`. */
void entries_store(const char *path, json_t *entries);
