/* Turns a spec's reference into variants, which are then compiled and launched like any other. */
#pragma once
#include "spec/spec.h"

enum reference_kind {
    REFERENCE_PLAIN,  /* in fp32: the candidate named `reference` */
    REFERENCE_ORACLE, /* writes a `struct expected` for each output element to scratch */
};

/* The oracle's params, in order: it computes slice 0 to AKO_SLICES - 1 of each output's leading
 * dimension, in turn. Its first scratch buffers mark the rows that it read of each `partly_used`
 * input, and its last ones are the outputs', both in the signature's order. */
enum { ORACLE_SLICE, ORACLE_SLICES, ORACLE_ROUNDS };

/* Axes and options are arguments, so one build (with no call) serves all shapes. */
struct variant *reference_variant(const struct spec *spec, enum dtype dtype,
                                  enum reference_kind kind, bool emulated);
/* One value for each of its params. The caller owns it. */
json_t *reference_params(enum reference_kind kind);

/* What the reference reduces over. */
struct reductions {
    unsigned axes; /* a bit for each */
    bool has_max;
};
struct reductions reference_reductions(const struct spec *spec);

/* A variant of ako's own. Takes `source` and `launch`. */
struct variant *variant_of_source(const char *name, char *source, json_t *launch);
