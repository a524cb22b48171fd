/* An op's YAML spec, checked. Every error names the file, the line and the cure. */
#pragma once
#include "spec/variant.h"

enum { MAX_STATEMENTS = 40, MAX_SHAPES = 10000 };

/* One statement of the reference: `name(i < extent, ...) = expression;`. */
struct statement {
    char *name;
    int tensor; /* the output that it writes, or -1 for a temporary */
    int rank;
    char *indices[MAX_RANK];
    char *extents[MAX_RANK]; /* integer expressions; an output's come from its shape */
    char *expression;        /* C++, with comments blanked and line breaks kept */
    int line;                /* in the spec's file, where `expression` starts */
};

struct spec {
    char *path; /* absolute */
    bool is_shipped;
    char *op, *summary;
    int dtype_count;
    enum dtype dtypes[DTYPE_COUNT];
    struct signature *signatures[DTYPE_COUNT]; /* by dtype; NULL for one that the op lacks */
    GPtrArray *statements; /* in order; each output is written once, each name before it is read */
    bool keeps_lines;      /* a line break in a statement is one in the file */
    /* NULL, or in place of statements a reference in PyTorch:
     * {"source", "path", "line": where it starts there, "function", "args": [name]} */
    json_t *function;
    json_t *real_inputs; /* see spec/real_inputs.h */
    int independent;     /* an axis that leads each output's shape and can be sliced, or -1 */
    json_t *shape_sets;  /* {"default": [shape, ...]}, cross products multiplied out */
    GPtrArray *variants; /* sorted by name */
    /* Of the axes, tensors, scalars, requirements and reference, apart from spelling, spacing and
     * comments; not of the summary, dtypes, shapes or variants. */
    char meaning[17];
    json_t *names; /* what a variant may not name again: {"rows": "an axis"} */
};

/* `op` is a shipped op's name or a spec's path. If `variant_paths` (NULL-terminated, or NULL) names
 * any, they replace the spec's variants. Returns a spec that the caller owns, or NULL with err set. */
struct spec *spec_load(const char *op, const char *const *variant_paths, ako_error *err);
void spec_free(struct spec *spec);
typedef struct spec spec_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spec_t, spec_free)
/* The signature at the op's first dtype, for what does not depend on T. */
const struct signature *spec_signature(const struct spec *spec);
/* The spec's text without its variants, in a form that means the same in any folder. Real inputs
 * must have been opened. The caller g_frees it. */
char *spec_portable_text(const struct spec *spec, ako_error *err);
/* Replaces err if NVRTC's log for the reference comes of a slip that the spec's terms can name.
 * The log may be err's own message. */
void spec_explain_compile_error(const struct spec *spec, const char *log, ako_error *err);
/* The reference's reads that are not plainly within their tensors, each after a line break; or "".
 * The caller g_frees it. */
char *spec_doubtful_reads(const struct spec *spec);
/* The shipped ops' names, sorted. */
GPtrArray *spec_list_shipped(void);

/* Appends to `shapes` the shapes' JSON for a --shape flag, such as "rows=16,hidden=4096" or
 * "rows=1..8192,hidden=4096,x.stride0=8192". An option that is not named takes each choice in turn,
 * as in a shape set. A range gives one shape for each bucket that it touches, at the largest size
 * that both hold and `requires` allows, with "whole": true added. */
bool spec_parse_shape(const struct spec *spec, const char *text, json_t *shapes, ako_error *err);
/* Appends the shapes of a named set. */
bool spec_shape_set(const struct spec *spec, const char *name, json_t *shapes, ako_error *err);
/* "rows=16,hidden=4096", as --shape takes it; also for params. The caller g_frees it. */
char *spec_shape_text(const json_t *shape);
