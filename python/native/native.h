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
    X(check_gradients) X(dtype_code) X(array) X(packing)
// clang-format on

/* Set once, by setup(). */
extern struct globals {
#define X(name) PyObject *name;
    NAMES(X)
#undef X
    PyObject *errors;       /* an exception class for each ako_status */
    PyObject *find_backend; /* array -> ako._backends.Backend */
    PyObject *binding_type, *packed_type;
    /* From the first PyTorch tensor on: its class, its backend, {torch.dtype: ako_dtype}, and
     * torch.is_grad_enabled. */
    PyObject *torch_tensor, *torch_backend, *torch_dtypes, *torch_wants_gradients;
} globals;

#define CALL_METHOD(object, name, ...)                                                             \
    PyObject_CallMethodObjArgs(object, globals.name, ##__VA_ARGS__, NULL)

static inline void release(PyObject **object)
{
    Py_XDECREF(*object);
}
#define OWNED __attribute__((cleanup(release)))

enum { ON_CPU = -1 };

/* The layout of DLPack's DLTensor, with which the content of a "dltensor" capsule starts. */
struct dlpack_tensor {
    char *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
};
enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_MANAGED = 13 };

/* The arguments of the latest allocation of an output, which the next is likely to repeat. */
struct order {
    PyObject *arguments; /* owned, or NULL */
    ako_shape shape;
};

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
/* The same, by an allocator from torch_allocator. */
bool array_allocate_with(struct array *array, PyObject *allocator, const ako_shape *shape,
                         struct order *latest, ako_tensor *tensor);
/* An array's own shape: int4 is held two to a byte. The tuple is a new reference. */
int64_t shape_extent(const ako_shape *shape, int dimension);
PyObject *shape_tuple(const ako_shape *shape);
bool shape_is(const ako_shape *shape, ako_dtype dtype, int rank, const int64_t *extents);
void array_release(struct array *array);

/* torch.c */

PyObject *torch_setup_shortcuts(PyObject *module, PyObject *args);
/* 0 only if nothing in PyTorch needs to see a call; -1 on failure. */
int torch_may_be_tracing(void);

/* Where no shortcut applies, these four return false or NULL, and set no exception. */
bool torch_is_plain(PyObject *object);
/* The view lasts until the tensor is changed. */
bool torch_view(PyObject *object, struct dlpack_tensor *view);
bool torch_has_dtype(PyObject *object, ako_dtype dtype);
PyObject *torch_allocator(int device); /* borrowed */

/* These are for plain tensors alone, and set an exception on failure. */
PyObject *torch_empty(PyObject *allocator, const ako_shape *shape, struct order *latest);
bool torch_stream(int device, void **stream);
PyObject *torch_changed(PyObject *object);
