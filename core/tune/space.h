/* All candidates of some variants at one call, addressed by number and never listed. */
#pragma once
#include "plan/plan.h"
#include "spec/spec.h"

/* One variant's share of a space. */
struct family {
    const struct variant *variant;
    json_t *params; /* its lists of values, perhaps narrowed */
    int param_count;
    const json_t *choices[MAX_PARAMS];
    int64_t size;
    struct expr *where;
};

struct space {
    const struct call *call;
    int count;
    struct family *families;
};

/* A candidate: its params' places in their lists are the digits of `index`, the last one lowest. */
struct pick {
    int family;
    int64_t index;
};

/* `only` is NULL, or a NULL-terminated list of "variant" or "variant:PARAM=value,...", which keeps
 * just those. `call` must outlive the space. */
struct space *space_new(const struct spec *spec, const struct signature *signature,
                        const struct call *call, char *const *only, ako_error *err);
void space_free(struct space *space);
/* Admitted or not. */
int64_t space_size(const struct space *space);

/* Whether `where` holds; if not, err says so. */
bool space_admits(const struct space *space, struct pick pick, ako_error *err);
/* {"THREADS": 256}, which the caller owns. */
json_t *space_params(const struct space *space, struct pick pick);
bool space_find(const struct space *space, const char *variant_hash, const json_t *params,
                struct pick *pick);

void space_digits(const struct family *family, int64_t index, int *digits);
int64_t space_index(const struct family *family, const int *digits);
