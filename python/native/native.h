/* ako._native: binds a Python call's arguments and hands them to libako. It uses the stable ABI, and
 * links against no array library, so one build serves every Python from 3.10 and every PyTorch. */
#pragma once
#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "ako.h"

// clang-format off
#define NAMES(X) \
    X(shape) X(stride) X(dtype) X(data_ptr) X(requires_grad) X(is_neg) X(is_cuda) X(is_cpu) \
    X(get_device) X(export) X(empty) X(empty_like) X(stream) X(copy) X(assign) X(changed) \
    X(check_gradients) X(dtype_code)
// clang-format on

/* Set once, by setup(). */
extern struct globals {
#define X(name) PyObject *name;
    NAMES(X)
#undef X
    PyObject *errors;       /* an exception class for each ako_status */
    PyObject *find_backend; /* array -> ako._backends.Backend */
    /* From the first PyTorch tensor on: its class, its backend, and {torch.dtype: ako_dtype}. */
    PyObject *torch_tensor, *torch_backend, *torch_dtypes;
} globals;

#define CALL_METHOD(object, name, ...)                                                             \
    PyObject_CallMethodObjArgs(object, globals.name, ##__VA_ARGS__, NULL)

static inline void release(PyObject **object)
{
    Py_XDECREF(*object);
}
#define OWNED __attribute__((cleanup(release)))

enum { ON_CPU = -1 };

/* What is known of an array. Its tensor points into it. */
struct array {
    PyObject *object, *capsule; /* owned; the capsule is DLPack's */
    int device;                 /* a GPU's ordinal, or ON_CPU */
    bool is_negated;            /* PyTorch's lazy negation, which only a copy resolves */
    int64_t shape[AKO_MAX_RANK], strides[AKO_MAX_RANK];
};

/* Each of these returns false, or NULL, with a Python exception set. */

bool raise_error(const ako_error *err);
/* A new reference. */
PyObject *backend_of(PyObject *object);
/* Replaces the array's object with `object`, which it takes, and which may be NULL from a failure. */
bool array_hold(struct array *array, PyObject *object);
/* The dtype and shape of a PyTorch tensor, or of whatever has those two members. */
bool array_read_sizes(struct array *array, ako_tensor *tensor);
bool array_read(struct array *array, PyObject *backend, ako_tensor *tensor);
/* A new array on the device of `like`. */
bool array_allocate(struct array *array, PyObject *backend, PyObject *like, const ako_shape *shape,
                    ako_tensor *tensor);
bool array_allocate_like(struct array *array, PyObject *backend, PyObject *like,
                         ako_tensor *tensor);
/* An array's own shape: int4 is held two to a byte. A new reference. */
PyObject *shape_tuple(const ako_shape *shape);
void array_release(struct array *array);
