/* A catalog is all that libako knows of an op. The ako program prints one, and a bundle holds one
 * for each op, as OP.json:
 *
 *   {"format", "op", "meaning", "summary", "signatures": [one for each dtype],
 *    "may_be_empty": {axis: true if the reference also takes it at 0},
 *    "entries": [{"id", "device", "dtype", "timing", "shape", "serves", "variant",
 *                 "params": as text, "plan", "file": the binary, "checksum": of that file}]}
 *
 * `shape` and `serves` are the cache's. An entry without `serves` is the reference, which serves
 * every call and has no ID, timing or shape. In a bundle, `file` starts from the bundle's folder.
 */
#pragma once
#include "plan/plan.h"
#include "plan/serves.h"

enum { CATALOG_FORMAT = 1 };

#define CHECKSUM_START UINT64_C(0xcbf29ce484222325)
/* FNV-1a, cut to 53 bits when stored. It notices damage, not forgery. */
static inline uint64_t checksum_add(uint64_t sum, const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ bytes[i]) * UINT64_C(0x100000001b3);
    return sum;
}

static inline json_int_t checksum_end(uint64_t sum)
{
    return (json_int_t)(sum >> 11);
}

/* The calls for which an entry was validated, apart from what its plan rules out. */
struct coverage {
    bool is_reference; /* takes any size and layout */
    struct call_layout layout;
    struct serves serves; /* with the key's fixed axes and options too */
};

bool coverage_read(const struct signature *signature, const json_t *entry,
                   struct coverage *coverage, ako_error *err);

/* "rows=16,hidden=4096". The caller frees it. NULL without memory. */
char *catalog_shape_text(const json_t *shape);

/* Scratch buffers start at multiples of this, wherever the caller's memory does. */
enum { SCRATCH_ALIGN_BYTES = 256 };
