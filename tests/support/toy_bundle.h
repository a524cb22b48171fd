/* A made-up bundle of the toy op, opened on a stand-in for the driver. */
#pragma once
#include "tests/support/expect.h"

#include "tests/fake_cuda/fake_cuda.h"
#include "tests/fixtures/export/toy_call.h"

/* What toy_setup makes. The bundle is in the sandbox's folder `bundle`. */
extern ako_error err;
extern struct fake_cuda *fake;
extern json_t *catalog;
extern ako_cache *cache;
extern ako_op *op;

#define toy_test(test) cmocka_unit_test_setup_teardown(test, toy_setup, toy_teardown)
int toy_setup(void **state);
int toy_teardown(void **state);

#define ONE_STEP(where)                                                                            \
    "{'params': {'THREADS': 64}, 'where': '" where "', 'steps': [{'symbol': 'fake7_one',"          \
    " 'kinds': 'pppfCil', 'grid': ['ceil_div(rows, 3)', 'pages'], 'block': ['THREADS << style'],"  \
    " 'shared': 'max(hidden, sm_count) * sizeof(T)', 'chains': true,"                              \
    " 'args': ['x', 'w', 'y', 'eps', 'top', 'x.stride0', 'y.in_place ? -1 : y.stride0']}]}"
#define TWO_STEPS                                                                                  \
    "{'scratch': [{'name': 'counts', 'bytes': 'rows * 4', 'zeroed': true},"                        \
    "             {'name': 'sums', 'bytes': 'rows * 300'}],"                                       \
    " 'steps': [{'symbol': 'fake3_a', 'kinds': 'ppp', 'args': ['x', 'sums', 'counts'],"            \
    "            'chains': true},"                                                                 \
    "           {'symbol': 'fake3_b', 'kinds': 'ppd', 'args': ['sums', 'y', 'eps'],"               \
    "            'grid': [4], 'cluster': [2], 'chains': true}]}"

/* Adds to the catalog a decision for `low` to `high` rows, at the usual shape but for `changes`. */
void toy_add_entry(const char *id, const char *changes, int low, int high, const char *plan);
void toy_open(ako_options options);
/* Writes the catalog first. */
void toy_save_and_open(ako_options options);
/* Below 0, leaves the thread without a context. */
void toy_enter_gpu(int ordinal);

extern const struct toy_call usual;

struct described {
    int64_t shape[2], w_shape[2], strides[2][2];
    double scalars[2];
    ako_tensor tensors[3];
    ako_call call;
};

ako_call *toy_describe(struct described *self, struct toy_call toy);

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/* A call that is the usual one but for these assignments to `toy`. */
#define CALL(...)                                                                                  \
    toy_describe(&(struct described){0}, ({                                                        \
        struct toy_call toy = usual;                                                               \
        __VA_ARGS__;                                                                               \
        toy;                                                                                       \
    }))

/* Forgets the earlier launches. */
bool toy_launch(const ako_call *call);
