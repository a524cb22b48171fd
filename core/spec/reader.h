/* What the files that read specs and variants share. Private to core/spec. */
#pragma once
#include "spec/document.h"
#include "spec/spec.h"

/* names.c */

enum { MAX_NAME_LENGTH = 63 };

/* Fails unless `name` can name something in generated code and is not a key of `names`. */
bool names_check(const json_t *names, const char *name, ako_error *err);
/* Checks the node's text, and enters it in `names` as `what`: "an axis". */
bool names_claim(json_t *names, const struct node *node, const char *what, ako_error *err);
bool names_is_reserved(const char *name);
/* The reference's functions. The caller g_strfreevs them. */
char **names_of_functions(void);
/* Whether it is one of them, and if so how many arguments it takes. */
bool names_function_arity(const char *name, int *least, int *most);
/* An object's keys, NULL-terminated. The caller g_frees the list, but not the keys. */
const char **names_of(const json_t *object);

/* values.c */

/* An object whose keys are the names that expressions over these axes (a signature's JSON) take. */
json_t *scope_of_axes(const json_t *axes);
/* The same, with layouts and the device's names. */
json_t *scope_of_launch(const struct signature *signature);
/* Fails unless `text` is an integer expression over the keys of `scope`. A key whose value is a
 * string is known but not allowed, and the string says what it is. */
bool scope_check(const json_t *scope, const char *text, ako_error *err);
/* Each checks the node, and sets `key` in `object` to an expression or a list of them. */
bool read_expression(const struct node *node, const json_t *scope, json_t *object, const char *key,
                     ako_error *err);
bool read_expressions(const struct node *node, const json_t *scope, int limit, json_t *object,
                      const char *key, ako_error *err);
/* Copies a flag from `map` to `object`, where false is an absent key. */
bool read_flag(const struct node *map, const char *key, json_t *object, ako_error *err);
/* Appends from 1 to `limit` distinct integers or words to `choices`. */
bool read_choices(const struct node *node, int limit, json_t *choices, ako_error *err);
/* Fails unless `map` is NULL or a mapping of at most `limit - used` pairs. */
bool check_section(const struct node *map, int used, int limit, const char *what, ako_error *err);
/* Adds an empty array to an object, or an object with a name to an array, and returns it. */
json_t *add_array(json_t *object, const char *key);
json_t *add_named(json_t *array, const char *name);

/* interface.c and tensors.c: a signature's JSON, without a dtype where it is T. */

bool read_interface(const struct node *root, json_t *names, json_t *interface, ako_error *err);
bool read_tensors(const struct node *root, json_t *names, const json_t *scope, json_t *interface,
                  ako_error *err);
bool read_dtype(const struct node *node, enum dtype *dtype, ako_error *err);
/* Sets "range" in `object` from [low, high], both values of `dtype`. */
bool read_range(const struct node *node, enum dtype dtype, json_t *object, ako_error *err);

/* packing.c */

/* Sets "packing" and "digits" in a tensor that has its shape and flags. */
bool read_packing(const struct node *node, json_t *tensor, ako_error *err);
/* Adds to "requires" that each split dimension holds whole tiles. */
void require_whole_tiles(json_t *interface);

/* statements.c, function.c, real_entries.c and shapes.c: each needs the spec's signatures. */

bool read_statements(struct spec *spec, const struct node *node, ako_error *err);
bool read_function(struct spec *spec, const struct node *map, ako_error *err);
bool read_real_inputs(struct spec *spec, const struct node *list, ako_error *err);
void statement_free(void *pointer);
bool read_shape_sets(struct spec *spec, const struct node *node, ako_error *err);

/* slips.c */

/* Fails on a slip that no compiler would pass. `path` is the spec's, as messages give it. */
bool check_right_sides(const struct spec *spec, const char *path, ako_error *err);

/* variant.c, description.c and hash.c */

/* An entry under a spec's `variants` that is a mapping. */
struct variant *variant_load_inline(const struct spec *spec, const struct node *entry,
                                    ako_error *err);
/* Fills params, launch and flags, and adds to include_folders. */
bool read_description(const struct spec *spec, const struct node *map, struct variant *variant,
                      ako_error *err);
bool variant_hash(struct variant *variant, ako_error *err);
void spec_hash(struct spec *spec, const json_t *interface);
