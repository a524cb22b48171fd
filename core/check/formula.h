/* The little that ako reads of a statement's right side, which is otherwise the compiler's. */
#pragma once
#include "spec/spec.h"

bool formula_mentions(const char *text, const char *name);
bool formula_compares(const char *text);
/* The parts of a formula that is just `sum(INDEX, EXTENT, LEFT(...) * RIGHT(...))`, or NULL.
 * A name may be empty. The caller g_strfreevs them. */
enum { PART_INDEX = 1, PART_EXTENT, PART_LEFT, PART_LEFT_NAME, PART_RIGHT, PART_RIGHT_NAME };
char **formula_contraction(const char *text);
/* If it uses `index` only as in `name(index)`, code that tests whether it is the same at `other`.
 * Else NULL. The caller g_frees it. */
char *formula_alike(const char *text, const char *index, const char *other);
/* Whether it calls a transcendental function. */
bool formula_is_costly(const char *text);

/* Whether it reads the tensor with just `index` as its last one. */
bool formula_reads_along(const char *text, const char *tensor, const char *index);

struct formula_reduction {
    bool is_sum;
    char *extent, *term;
};

/* Each sum, max and min over an index, nested ones too. The caller unrefs the array. */
GArray *formula_reductions(const char *text);
