/* A variant: CUDA source that describes itself. A candidate is a variant and a value for each param. */
#pragma once
#include "plan/call.h"
#include <glib.h>

#define MAX_CANDIDATES INT64_C(1000000000000) /* of one variant */
enum { MAX_SOURCE_MIB = 16, MAX_HEADERS = 10000 };

struct spec;

struct variant {
    char *name;     /* the file's name without .cu, or an inline entry's; unique within an op */
    char *path;     /* the source file, absolute; for messages and #line */
    char *source;   /* all of it, with LF line ends and no BOM */
    bool is_inline; /* someone else's code, which comes before ako's names */
    /* Of the description, the source and each header of the user's or of variants/common that it
     * can include; not of paths or line ends. */
    char hash[17];
    json_t *params; /* {"THREADS": [128, 256]}: integers, or words that only the source sees */
    json_t *launch; /* a plan's JSON without binary, params, symbol and kinds */
    GPtrArray *include_folders; /* absolute: the source's own, `include`, and shipped variants/ */
    GPtrArray *flags;
    GPtrArray *headers, *header_hashes; /* in step: the files behind `hash`; may be NULL */
};

/* Returns a variant that the caller owns, or NULL with err set. */
struct variant *variant_load(const struct spec *spec, const char *path, ako_error *err);
void variant_free(struct variant *variant);
typedef struct variant variant_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(variant_t, variant_free)
/* The product of its params' lengths. */
int64_t variant_candidate_count(const struct variant *variant);
/* Of a header's text as text_read_bytes gives it. The caller g_frees it. */
char *variant_header_hash(const GString *text);
