/* Inputs that the user supplies as safetensors. An entry is
 *
 *   {"name", "file": in which each tensor has its input's name, "shape": {axis: size},
 *    "tensors": {input: {"file", "key"}}, "scalars": {name: number}}
 *
 * where any key but "name" may be absent, and what an entry leaves out is drawn. Loading a spec
 * opens none of the files, so a program that only launches kernels does not need them. */
#pragma once
#include "spec/spec.h"

/* Appends an entry for a file to spec->real_inputs. */
void real_inputs_add_file(struct spec *spec, const char *path);
/* Reads each entry's files. It then has "tensors" in place of "file", the axes that they show in
 * "shape", the values of T that they fit as "dtypes", and a "digest" of it all. */
bool real_inputs_open(struct spec *spec, ako_error *err);

/* These take opened entries. */

/* Appends the shapes of an entry that gives every axis. */
bool real_inputs_shapes(const struct spec *spec, const json_t *entry, json_t *shapes,
                        ako_error *err);
bool real_inputs_fit_dtype(const json_t *entry, enum dtype dtype);
/* Whether a decision made at `shape` would serve the entry. If so, *own is the case's call at the
 * entry's sizes. */
bool real_inputs_fit_case(const json_t *entry, const struct signature *signature,
                          const json_t *shape, struct call *own);
/* {"entries": those that fit, "digest", "timed": the index of one at exactly this shape}, or NULL if
 * none fits. The caller owns it. */
json_t *real_inputs_of_case(const struct spec *spec, enum dtype dtype, const json_t *shape);
