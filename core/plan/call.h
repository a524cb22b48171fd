/* One call of an op: sizes, layouts, addresses and scalars. Without addresses it is a shape.
 *
 * A shape as JSON names each axis, and only those parts of the layout that differ from dense,
 * fully aligned and out of place:
 *   {"rows": 16, "hidden": 4096, "style": "neox", "x.stride0": 8192, "x.align": 2, "y.in_place": 1}
 */
#pragma once
#include "plan/signature.h"
#include <stddef.h>

enum { FULL_ALIGN_BYTES = 256 };

/* Far past any card's memory, and small enough that sizes in bits cannot overflow. */
#define MAX_SPAN (INT64_C(1) << 52)

struct call_tensor {
    int64_t address;
    int64_t extents[MAX_RANK];
    int64_t strides[MAX_RANK]; /* in elements; the last is 1 */
    /* The largest power of two, up to FULL_ALIGN_BYTES, that divides the address and, unless the
     * tensor is dense, each outer stride in bytes. */
    int64_t align;
    int64_t in_place; /* an output that is in its `alias` input's memory, with its layout */
};

/* All int64_t up to `scalars`: expressions read it as their slots. */
struct call {
    int64_t sm, sm_count;
    int64_t axes[MAX_AXES];
    struct call_tensor tensors[MAX_TENSORS];
    double scalars[MAX_SCALARS];
    /* The lengths to time, for an input of lengths or offsets: their mean, or 0 for the most that
     * fits, and how many percent they vary either way. */
    struct {
        int32_t typical, spread;
    } lengths[MAX_TENSORS];
};

#define CALL_SLOTS(call) ((const int64_t *)(call))
#define CALL_AXIS_SLOT(axis) (2 + (axis))
#define CALL_SLOT_OF(member) ((int)(offsetof(struct call, member) / sizeof(int64_t)))

/* Fills a call from a shape's JSON, with default scalars, no addresses, and sm and sm_count 0.
 * Fails on an unknown or missing name, a broken `requires`, or a layout that the op does not take. */
bool call_from_json(const struct signature *signature, const json_t *shape, struct call *call,
                    ako_error *err);
/* Whether `key` is TENSOR.typical or TENSOR.spread, for an input of lengths or offsets. */
bool call_is_length_key(const struct signature *signature, const char *key);
json_t *call_to_json(const struct signature *signature, const struct call *call);

/* After `axes` changed: checks `requires` and sets the extents. Each tensor keeps its alignment
 * and the padding between its slices, so a dense one stays dense. */
bool call_resize(const struct signature *signature, struct call *call, ako_error *err);

/* Fails if an axis is outside its range or a `requires` does not hold. `may_be_empty` has a bit for
 * each axis whose range starts at 0. */
bool call_check_axes(const struct signature *signature, const struct call *call,
                     unsigned may_be_empty, ako_error *err);

int64_t call_elements(const struct signature *signature, const struct call *call, int tensor);
/* Elements from the tensor's first to just past its last, gaps included. */
int64_t call_span(const struct signature *signature, const struct call *call, int tensor);
bool call_is_dense(const struct signature *signature, const struct call *call, int tensor);
/* `align` as the tensor's address and strides give it. */
int64_t call_align(const struct signature *signature, const struct call *call, int tensor);

/* The top of the bucket (2^(k-1), 2^k] that holds `size`. */
int64_t call_bucket(int64_t size);
/* What a decision's key knows of a call: {"shape": {...}, "layout": "..."}. The shape has the fixed
 * axes, the options and each dynamic axis's bucket. The layout is "contiguous", or those that
 * apply of "strided=x,y align=2 in_place=y", where align is the least one and shows below 16. */
json_t *call_class(const struct signature *signature, const struct call *call);

/* The layout of call_class, as numbers. */
struct call_layout {
    uint16_t strided, in_place; /* a bit for each tensor */
    uint16_t align;             /* at most 16 */
};
struct call_layout call_layout_class(const struct signature *signature, const struct call *call);
