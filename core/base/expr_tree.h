/* A parsed expression, for the code that builds, evaluates or translates one. */
#pragma once
#include "base/expr.h"

// clang-format off
enum expr_op {
    OP_CONSTANT, OP_SLOT, OP_PARAM, /* leaves */
    OP_CHOOSE, OP_AND, OP_OR,       /* these evaluate an operand only if they need it */
    OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_REMAINDER, OP_SHIFT_LEFT, OP_SHIFT_RIGHT,
    OP_BIT_AND, OP_BIT_OR, OP_BIT_XOR,
    OP_LESS, OP_LESS_EQUAL, OP_GREATER, OP_GREATER_EQUAL, OP_EQUAL, OP_NOT_EQUAL,
    OP_CEIL_DIV, OP_MIN, OP_MAX,
};
// clang-format on

/* A unary operator is held as a binary one with a constant: -a is 0 - a. */
struct expr_node {
    enum expr_op op;
    int64_t value; /* of a leaf: the constant, or an index */
    const struct expr_node *operands[3];
};

struct expr {
    char *text;
    int count;
    struct expr_node nodes[]; /* operands come before their operator, so the root is last */
};

/* Returns the node's value, or sets *fault to what went wrong. */
int64_t expr_node_eval(const struct expr_node *node, const int64_t *slots, const int64_t *params,
                       const char **fault);
