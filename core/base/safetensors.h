/* The safetensors format: a length, a header in JSON, and each tensor's bytes. */
#pragma once
#include "plan/signature.h"
#include <glib.h>

struct stored_tensor {
    const char *dtype; /* "BF16" */
    int rank;
    int64_t extents[MAX_RANK];
    const char *data; /* perhaps not aligned */
    int64_t bytes;
};

typedef struct safetensors {
    GMappedFile *file;
    json_t *header; /* a key for each tensor */
    const char *data;
    int64_t bytes;
} safetensors;

/* Whether or not it succeeds, safetensors_clear undoes it. Errors do not name the file. */
bool safetensors_open(safetensors *self, const char *path, ako_error *err);
void safetensors_clear(safetensors *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(safetensors, safetensors_clear)
/* The tensor lasts as long as the file is open. */
bool safetensors_find(const safetensors *self, const char *key, struct stored_tensor *tensor,
                      ako_error *err);

/* The format's name for a type. int4 is held as U8, two to a byte. */
const char *safetensors_dtype(enum dtype dtype);
/* An element of a tensor of that type. Not for int4. */
double safetensors_value(const struct stored_tensor *tensor, enum dtype dtype, int64_t index);

/* Adds a tensor to a header, to follow *end bytes of data, and moves *end past it. */
void safetensors_declare(json_t *header, const char *key, enum dtype dtype, int rank,
                         const int64_t *extents, int64_t *end);
/* All of a file that comes before the data. */
GString *safetensors_preamble(const json_t *header);
