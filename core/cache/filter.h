/* Choosing stored entries by what a person types. It needs no device and no spec. */
#pragma once
#include "cache/cache.h"

/* What is NULL admits all. */
struct filter {
    char *name;    /* an op, a spec's path, or the start of an ID */
    char *dtypes;  /* "bf16,fp16" */
    char **shapes; /* any of these; "rows=12" and "rows=9..64" admit the entries that serve them */
    char *timing;
    char *device; /* "cpu", "cuda" for any GPU, or part of a model's name */
};

/* Returns the entries that pass, in an array that the caller owns, or NULL for a bad filter. */
json_t *filter_entries(const struct filter *filter, const json_t *entries, ako_error *err);
bool filter_is_empty(const struct filter *filter);
/* Frees the members. */
void filter_clear(struct filter *filter);
