/* Evaluates expressions. */
#include "base/expr_tree.h"
#include <stdlib.h>

static const char overflow[] = "overflows 64 bits";

static int64_t faulted(const char **fault, const char *why)
{
    if (!*fault)
        *fault = why;
    return 0;
}

static int64_t divide(enum expr_op op, int64_t a, int64_t b, const char **fault)
{
    if (b == 0)
        return faulted(fault, "divides by zero");
    if (a == INT64_MIN && b == -1)
        return faulted(fault, overflow);
    int64_t quotient, remainder;
    if (a >= 0 && b > 0 && (b & (b - 1)) == 0) { /* the usual case, without a slow division */
        quotient = a >> __builtin_ctzll(b);
        remainder = a & (b - 1);
    } else {
        quotient = a / b;
        remainder = a % b;
    }
    if (op == OP_REMAINDER)
        return remainder;
    return quotient + (op == OP_CEIL_DIV && remainder != 0 && (a < 0) == (b < 0));
}

static int64_t shift(enum expr_op op, int64_t a, int64_t b, const char **fault)
{
    if (b < 0 || b > 63)
        return faulted(fault, "shifts by a count outside 0..63");
    if (op == OP_SHIFT_RIGHT)
        return a >> b;
    int64_t result = (int64_t)((uint64_t)a << b);
    return result >> b == a ? result : faulted(fault, overflow);
}

static inline int64_t apply(enum expr_op op, int64_t a, int64_t b, const char **fault)
{
    int64_t result;
    // clang-format off
    switch (op) {
    case OP_ADD: return __builtin_add_overflow(a, b, &result) ? faulted(fault, overflow) : result;
    case OP_SUBTRACT: return __builtin_sub_overflow(a, b, &result) ? faulted(fault, overflow) : result;
    case OP_MULTIPLY: return __builtin_mul_overflow(a, b, &result) ? faulted(fault, overflow) : result;
    case OP_SHIFT_LEFT: case OP_SHIFT_RIGHT: return shift(op, a, b, fault);
    case OP_BIT_AND: return a & b;
    case OP_BIT_OR: return a | b;
    case OP_BIT_XOR: return a ^ b;
    case OP_LESS: return a < b;
    case OP_LESS_EQUAL: return a <= b;
    case OP_GREATER: return a > b;
    case OP_GREATER_EQUAL: return a >= b;
    case OP_EQUAL: return a == b;
    case OP_NOT_EQUAL: return a != b;
    case OP_MIN: return a < b ? a : b;
    case OP_MAX: return a > b ? a : b;
    default: return divide(op, a, b, fault);
    }
    // clang-format on
}

/* Most nodes are leaves, and cost no call. */
static inline int64_t value_of(const struct expr_node *node, const int64_t *slots,
                               const int64_t *params, const char **fault)
{
    if (node->op > OP_PARAM)
        return expr_node_eval(node, slots, params, fault);
    if (node->op == OP_CONSTANT)
        return node->value;
    return (node->op == OP_SLOT ? slots : params)[node->value];
}

int64_t expr_node_eval(const struct expr_node *node, const int64_t *slots, const int64_t *params,
                       const char **fault)
{
    int64_t first = value_of(node->operands[0], slots, params, fault);
    if (node->op == OP_CHOOSE)
        return value_of(node->operands[first ? 1 : 2], slots, params, fault);
    if (node->op == OP_AND)
        return first && value_of(node->operands[1], slots, params, fault);
    if (node->op == OP_OR)
        return first || value_of(node->operands[1], slots, params, fault);
    return apply(node->op, first, value_of(node->operands[1], slots, params, fault), fault);
}

bool expr_eval(const struct expr *expr, const int64_t *slots, const int64_t *params, int64_t *value,
               ako_error *err)
{
    const char *fault = NULL;
    *value = value_of(&expr->nodes[expr->count - 1], slots, params, &fault);
    return !fault || fail(err, AKO_BAD_INPUT, "'%s' %s", expr->text, fault);
}

void expr_free(struct expr *expr)
{
    if (expr)
        free(expr->text);
    free(expr);
}

const char *expr_text(const struct expr *expr)
{
    return expr->text;
}

bool expr_uses_slot(const struct expr *expr, int slot)
{
    for (int i = 0; i < expr->count; i++)
        if (expr->nodes[i].op == OP_SLOT && expr->nodes[i].value == slot)
            return true;
    return false;
}
