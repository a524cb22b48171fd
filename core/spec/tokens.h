/* A statement's right side as tokens, with its brackets matched and its indices resolved. */
#pragma once
#include "spec/spec.h"

struct token {
    const char *text;
    int line;
    int next;  /* of an opening bracket or a comma: the next comma or the closing bracket */
    int close; /* of an opening bracket */
    int count; /* of an opening bracket: the arguments in it */
    bool is_index;
    /* Of an index: its place on the left side, or else -1 and the comma before its extent. */
    int dimension, extent;
};

/* `at[-1]` and `at[count]` are there, with empty texts. */
typedef struct tokens {
    struct token *at;
    int count;
    char **texts;
} tokens_t;

/* The statement's brackets must balance. */
struct tokens tokens_read(const struct spec *spec, const struct statement *statement);
void tokens_clear(struct tokens *tokens);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tokens_t, tokens_clear)

/* Whether the token's text is one character of `marks`. */
bool token_is(const struct token *token, const char *marks);
/* If `name` starts sum(i, n, e) or the like, the token of `i`; else NULL. */
const struct token *token_reduced_index(const struct token *name);
/* The text of the tokens between two, as it is usually spaced. The caller g_frees it. */
char *tokens_between(const struct tokens *tokens, int before, int after);
