/* Integer expressions: C's operators on checked 64-bit values, and ceil_div, min and max. */
#pragma once
#include "base/error.h"
#include <stdint.h>

enum { EXPR_MAX_LENGTH = 4096, EXPR_MAX_DEPTH = 64, EXPR_MAX_NAME = 128 };

struct expr;

/* What a name stands for. Names may hold a dot (`x.stride0`); `sizeof(T)` is one name. */
struct expr_name {
    enum { EXPR_CONSTANT, EXPR_SLOT, EXPR_PARAM } kind;
    int64_t value; /* the constant, or an index into expr_eval's `slots` or `params` */
};
typedef bool expr_resolver(const void *scope, const char *name, struct expr_name *found,
                           ako_error *err);

/* Returns an expression that the caller owns, or NULL with err set. */
struct expr *expr_parse(const char *text, expr_resolver *resolve, const void *scope,
                        ako_error *err);
void expr_free(struct expr *expr);
const char *expr_text(const struct expr *expr);
bool expr_uses_slot(const struct expr *expr, int slot);

/* Fails on overflow and on division by zero. Allocates nothing. */
bool expr_eval(const struct expr *expr, const int64_t *slots, const int64_t *params, int64_t *value,
               ako_error *err);
