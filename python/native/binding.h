/* One op of one cache, and one call of it on its way to libako. */
#pragma once
#include "python/native/native.h"

enum { MAX_SCALARS = 8, SETTINGS_BYTES = 1024 };

/* An argument's place. ako/_op.py numbers the keywords in the same way. */
enum {
    SLOT_SCALARS = AKO_MAX_TENSORS,
    SLOT_OUT = SLOT_SCALARS + MAX_SCALARS,
    SLOT_ZEROED,
    SLOT_DTYPE,
    SLOT_COUNT,
    SLOT_SETTING = SLOT_COUNT,
};

struct binding {
    PyObject ob_base;
    ako_op *op;
    PyObject *name;
    PyObject *slots; /* {keyword: slot}, in the order of the positional parameters */
    int cpu;
    int input_count, tensor_count, scalar_count;
    int updates[AKO_MAX_TENSORS];          /* for each output, the input that it updates, or -1 */
    const char *packings[AKO_MAX_TENSORS]; /* the op's own: ako/_packing.py checks each call's */
    double defaults[MAX_SCALARS];          /* NaN for none */
    bool has_packings;
    /* What earlier calls were like, under the interpreter's lock. They only save time. */
    bool needed_scratch;
    struct order scratch_order, orders[AKO_MAX_TENSORS];
};

struct invocation {
    struct binding *binding;
    PyObject *values[SLOT_COUNT]; /* borrowed; an output's is the caller's `out` for it, or NULL */
    char settings[SETTINGS_BYTES];
    double scalars[MAX_SCALARS];
    PyObject *backend;
    int device;
    bool is_plain;       /* all arrays are tensors for which PyTorch has shortcuts */
    PyObject *allocator; /* from torch_allocator, once it has given one */
    struct array arrays[AKO_MAX_TENSORS], scratch, zeroed;
    ako_tensor tensors[AKO_MAX_TENSORS];
    ako_shape shapes[AKO_MAX_TENSORS];
    ako_call call;
};

/* Sorts the arguments. Whether or not it succeeds, invocation_end undoes it. */
bool invocation_begin(struct invocation *self, struct binding *binding, PyObject *const *args,
                      Py_ssize_t count, PyObject *keywords);
/* Replaces each ako.Packed by its array. False, with no exception, unless all are as the op takes. */
bool invocation_unwrap(struct invocation *self);
void invocation_end(struct invocation *self);

/* Each returns a new reference, or NULL with an exception set. */
PyObject *invocation_launch(struct invocation *self);
PyObject *invocation_choose(struct invocation *self);
PyObject *invocation_shapes(struct invocation *self);

/* function.c: the base of ako.Op, and what gives that its vectorcall. */
PyObject *function_type(void);
PyObject *function_with_vectorcall(PyObject *module, PyObject *base);
