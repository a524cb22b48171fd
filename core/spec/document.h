/* YAML as a tree of nodes that know their lines, read within fixed limits.
 *
 * Keys are unique, aliases and `<<` are resolved, and what YAML cut at a comma inside parentheses,
 * as in `[min(a, b), 2]`, is whole again. Every error starts with "file:line: ". */
#pragma once
#include "spec/text.h"

enum {
    MAX_DOCUMENT_MIB = 1, /* of the file, and of the tree with its aliases written out */
    MAX_DOCUMENT_DEPTH = 32,
};

struct node {
    enum { NODE_TEXT, NODE_LIST, NODE_MAP } kind;
    const char *path;
    int line;
    const char *text; /* of a NODE_TEXT */
    enum { STYLE_PLAIN, STYLE_QUOTED, STYLE_LITERAL, STYLE_FOLDED } style;
    int count;                  /* of a list's items or a mapping's pairs */
    const struct node **keys;   /* a mapping's, each a NODE_TEXT */
    const struct node **values; /* a mapping's or a list's */
    size_t weight;              /* about its bytes, with aliases written out */
};

struct document {
    const struct node *root;
    GPtrArray *memory;
};

/* Each returns a document that the caller owns, or NULL with err set. */
struct document *document_load(const char *path, ako_error *err);
/* `text` starts on `first_line` of the file `path`. */
struct document *document_parse(const char *text, const char *path, int first_line, ako_error *err);
void document_free(struct document *document);
typedef struct document document_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(document_t, document_free)

/* Puts the node's place in front of err's message. Returns false. */
#define fail_in(err, node) fail_within(err, "%s:%d: ", (node)->path, (node)->line)
/* Sets err to a message about the node. Returns false. */
#define fail_at(err, node, ...) (error_set(err, AKO_BAD_INPUT, __VA_ARGS__), fail_in(err, node))

/* A key's value; NULL if it is absent or empty, or if `map` is NULL or no mapping. */
const struct node *node_get(const struct node *map, const char *key);
/* The same for a key that must be there. `example` is a value to show if it is not. */
bool node_need(const struct node *map, const char *key, const char *example,
               const struct node **value, ako_error *err);
/* Fails unless it is a mapping whose keys are all among `keys`; NULL `keys` allows any. */
bool node_check_map(const struct node *node, const char *const *keys, ako_error *err);

/* Any node as a list: NULL has no items, and what is not a list is its own only item. */
int node_length(const struct node *node);
const struct node *node_item(const struct node *node, int index);

/* The text belongs to the document. */
bool node_text(const struct node *node, const char **text, ako_error *err);
bool node_integer(const struct node *node, int64_t *value, ako_error *err);
bool node_real(const struct node *node, double *value, ako_error *err);
/* true, false, yes, no, on or off, in any case. A NULL node leaves *value as it is. */
bool node_flag(const struct node *node, bool *value, ako_error *err);
/* The node's place among `words`, in any case. `what` names such a word in the error. */
bool node_choice(const struct node *node, const char *what, const char *const *words, int *index,
                 ako_error *err);
/* An absolute path, from one relative to the node's file. The caller g_frees it. */
bool node_path(const struct node *node, char **path, ako_error *err);
