/* An op's interface at one dtype: what a caller passes, without the maths.
 *
 * As JSON, where expressions are strings and absent keys are false or empty:
 *   {"op", "dtype",
 *    "axes": [{"name", "kind": "dynamic|fixed|capacity|option", "max", "choices": [word or int]}],
 *    "tensors": [{"name", "dtype", "shape": [expr], "output", "constant", "strided",
 *                 "updates": input, "may_alias": input, "special": ["-inf"], "partly_used",
 *                 "packing": name, "digits": [[dimension, step, size]],
 *                 "values": {"range": [low, high]} | {"below": expr, "distinct", "also"} |
 *                           {"lengths": expr} | {"offsets": expr, "may_end_short"}}],
 *    "scalars": [{"name", "type", "default", "range": [low, high]}],
 *    "requires": [expr]}
 */
#pragma once
#include "base/dtype.h"
#include "base/expr.h"
#include "base/nearest.h"
#include <jansson.h>

enum { MAX_AXES = 16, MAX_TENSORS = 16, MAX_SCALARS = 8, MAX_RANK = 6, MAX_REQUIRES = 16 };

enum axis_kind { AXIS_DYNAMIC, AXIS_FIXED, AXIS_CAPACITY, AXIS_OPTION };

/* An option is an axis too. Its value is the choice itself, or a word's place in `choices`. */
struct axis {
    const char *name;
    enum axis_kind kind;
    int64_t max; /* of a capacity */
    const json_t *choices;
};

/* The values that an input may hold. */
struct domain {
    enum { DOMAIN_ANY, DOMAIN_RANGE, DOMAIN_BELOW, DOMAIN_LENGTHS, DOMAIN_OFFSETS } kind;
    double low, high;   /* RANGE, both included */
    struct expr *limit; /* BELOW: 0..limit-1; LENGTHS: 0..limit; OFFSETS: ascend from 0 to limit */
    bool distinct, may_end_short;
    bool has_also; /* BELOW: an index may also be `also`, a mark for "none" */
    int64_t also;
    bool minus_infinity, plus_infinity, not_a_number; /* `special` */
};

/* One digit of a packed tensor's index: index / step % size, where a size of 0 takes all the rest. */
enum { MAX_DIGITS = 16 };
struct digit {
    int dimension, step, size;
};

struct tensor {
    const char *name;
    enum dtype dtype;
    int rank;
    struct expr *shape[MAX_RANK];
    bool is_output, constant, strided;
    bool partly_used; /* rows that the reference does not read may hold anything */
    int alias;        /* the input that an output `updates` or `may_alias`, else -1 */
    bool updates;     /* it is always in that input's memory */
    struct domain domain;
    const char *packing; /* the layout's name and fingerprint, or NULL */
    int digit_count;
    struct digit digits[MAX_DIGITS]; /* in the order of memory, outermost first */
};

struct scalar {
    const char *name;
    enum dtype dtype; /* fp32, int32 or int64 */
    bool has_default;
    double default_value, low, high; /* without a range, low and high are the default */
};

struct signature {
    json_t *json; /* owns the strings */
    const char *op;
    enum dtype dtype; /* T */
    int axis_count, tensor_count, scalar_count, require_count;
    struct axis axes[MAX_AXES];
    struct tensor tensors[MAX_TENSORS]; /* inputs, then outputs */
    struct scalar scalars[MAX_SCALARS];
    struct expr *requirements[MAX_REQUIRES];
};

/* Takes a reference to `json`. Returns a signature that the caller owns, or NULL with err set. */
struct signature *signature_parse(json_t *json, ako_error *err);
void signature_free(struct signature *signature);

static inline bool domain_gives_lengths(const struct domain *domain)
{
    return domain->kind == DOMAIN_LENGTHS || domain->kind == DOMAIN_OFFSETS;
}

/* Each returns an index, or -1. */
int signature_axis(const struct signature *signature, const char *name);
int signature_tensor(const struct signature *signature, const char *name);
int signature_scalar(const struct signature *signature, const char *name);

/* "; did you mean 'x'?" or "", in nearest->hint, from the names that signature_expr knows. */
void signature_suggest(const struct signature *signature, const json_t *params,
                       struct nearest *nearest);
/* The slot of a name such as "rows" or "x.stride0", or -1. */
int signature_slot(const struct signature *signature, const char *name);
/* Like signature_expr, from a string or an integer. With `axes_only`, the layout and the device are
 * out of scope. On failure *expr is NULL. */
bool signature_expr_json(const struct signature *signature, const json_t *params,
                         const json_t *json, bool axes_only, struct expr **expr, ako_error *err);

/* Parses an expression whose slots are a `struct call`. In scope: axes (fixed ones and options in
 * upper case too), options' words, sm, sm_count, sizeof(T), TENSOR.strideN, TENSOR.align,
 * OUTPUT.in_place, and the keys of the object `params` (may be NULL), indexed in its order. */
struct expr *signature_expr(const struct signature *signature, const json_t *params,
                            const char *text, ako_error *err);
