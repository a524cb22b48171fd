/* A stand-in for cuBLASLt that notes what it is asked. Each object is a list of its numbers. */
#include "tests/fake_cuda/fake_cuda.h"
#include <stdlib.h>
#include <string.h>

enum { FAILED = 1, OBJECT_NUMBERS = 16, PROPOSAL_NUMBERS = 12 };

struct fake_cublaslt fake_cublaslt;

static int create(int64_t **object, int64_t a, int64_t b, int64_t c, int64_t d)
{
    fake_cublaslt.live++;
    *object = calloc(OBJECT_NUMBERS, sizeof **object);
    memcpy(*object, (int64_t[]){a, b, c, d}, 4 * sizeof a);
    return 0;
}

static int destroy(int64_t *object)
{
    fake_cublaslt.live--;
    free(object);
    return 0;
}

static int set(int64_t *object, int attribute, const void *value, size_t size)
{
    memcpy(&object[attribute], value, size);
    return 0;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
// NOLINTBEGIN(misc-unused-parameters)
// clang-format off
int cublasLtCreate(void **handle) { *handle = &fake_cublaslt; return fake_cublaslt.starts ? 0 : FAILED; }
int cublasLtMatmulDescCreate(int64_t **made, int compute, int scale) { return create(made, compute, scale, 0, 0); }
int cublasLtMatmulDescSetAttribute(int64_t *object, int attribute, const void *value, size_t size) { return set(object, attribute, value, size); }
int cublasLtMatmulDescDestroy(int64_t *object) { return destroy(object); }
int cublasLtMatrixLayoutCreate(int64_t **made, int type, int64_t rows, int64_t columns, int64_t stride) { return create(made, type, rows, columns, stride); }
int cublasLtMatrixLayoutDestroy(int64_t *object) { return destroy(object); }
int cublasLtMatmulPreferenceCreate(int64_t **made) { return create(made, 0, 0, 0, 0); }
int cublasLtMatmulPreferenceSetAttribute(int64_t *object, int attribute, const void *value, size_t size) { return set(object, attribute, value, size); }
int cublasLtMatmulPreferenceDestroy(int64_t *object) { return destroy(object); }
// clang-format on

int cublasLtMatmulAlgoGetHeuristic(void *handle, void *operation, void *a, void *b, void *c,
                                   void *d, const int64_t *preference, int wanted,
                                   int64_t *proposals, int *count)
{
    memcpy(fake_cublaslt.preference, preference, sizeof fake_cublaslt.preference);
    for (*count = 0; *count < wanted && *count < fake_cublaslt.proposals; ++*count)
        proposals[(size_t)*count * PROPOSAL_NUMBERS] = *count;
    return 0;
}

int cublasLtMatmul(void *handle, void *operation, const float *alpha, int64_t a,
                   const int64_t *a_layout, int64_t b, const int64_t *b_layout, const float *beta,
                   int64_t c, const int64_t *c_layout, int64_t d, const int64_t *d_layout,
                   const int64_t *algorithm, int64_t workspace, size_t workspace_bytes,
                   void *stream)
{
    const int64_t addresses[] = {a, b, d}, *layouts[] = {a_layout, b_layout, d_layout};
    for (int i = 0; i < 3; i++) {
        fake_cublaslt.matrices[i][0] = addresses[i];
        memcpy(&fake_cublaslt.matrices[i][1], layouts[i], 4 * sizeof a);
    }
    fake_cublaslt.algorithm = *algorithm;
    return 0;
}
// NOLINTEND(misc-unused-parameters)
