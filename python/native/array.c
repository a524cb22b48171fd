/* Reads and makes arrays: PyTorch's through their own methods, the others through DLPack. */
#include "python/native/native.h"

static const struct {
    uint8_t code, bits;
} dlpack_dtypes[] = {
    [AKO_FP32] = {2, 32}, [AKO_FP16] = {2, 16}, [AKO_BF16] = {4, 16},  [AKO_FP8] = {10, 8},
    [AKO_INT4] = {1, 8},  [AKO_INT8] = {0, 8},  [AKO_INT32] = {0, 32}, [AKO_INT64] = {0, 64},
};

static bool refuse(const char *format, PyObject *object, PyObject *member)
{
    OWNED PyObject *value = PyObject_GetAttr(object, member);
    if (value)
        PyErr_Format(PyTuple_GetItem(globals.errors, AKO_BAD_INPUT), format, value);
    return false;
}

static bool refuse_dtype(PyObject *object)
{
    return refuse("ako has no kernels for %S; convert the array", object, globals.dtype);
}

static bool refuse_rank(PyObject *object)
{
    return refuse("the shape %S has over 16 dimensions; flatten some", object, globals.shape);
}

static bool refuse_device(PyObject *object)
{
    OWNED PyObject *member = PyUnicode_FromString("device");
    return member && refuse("ako cannot reach an array on %S; move it to a GPU", object, member);
}

PyObject *backend_of(PyObject *object)
{
    if (globals.torch_tensor && PyObject_TypeCheck(object, (PyTypeObject *)globals.torch_tensor))
        return Py_NewRef(globals.torch_backend);
    return PyObject_CallFunctionObjArgs(globals.find_backend, object, NULL);
}

void array_release(struct array *array)
{
    Py_CLEAR(array->capsule);
    Py_CLEAR(array->object);
}

bool array_hold(struct array *array, PyObject *object)
{
    array_release(array);
    return (array->object = object) != NULL;
}

/* These take `result`, a new reference or NULL, and return -1 on failure. */

static int take_truth(PyObject *result)
{
    OWNED PyObject *owned = result;
    return owned ? owned == Py_True : -1;
}

static long long take_integer(PyObject *result)
{
    OWNED PyObject *owned = result;
    return owned ? PyLong_AsLongLong(owned) : -1;
}

static int take_integers(PyObject *result, int64_t *values)
{
    OWNED PyObject *owned = result;
    Py_ssize_t count = owned ? PyTuple_Size(owned) : -1;
    for (Py_ssize_t i = 0; i < count && i < AKO_MAX_RANK; i++)
        if ((values[i] = PyLong_AsLongLong(PyTuple_GetItem(owned, i))) == -1 && PyErr_Occurred())
            return -1;
    return (int)count;
}

/* An array of bytes holds int4 elements, two to a byte. */
static void unpack_int4(int64_t *values, int first, int end, const ako_tensor *tensor)
{
    for (int d = first; tensor->dtype == AKO_INT4 && d >= 0 && d < end; d++)
        values[d] *= 2;
}

bool array_read_sizes(struct array *array, ako_tensor *tensor)
{
    OWNED PyObject *dtype = PyObject_GetAttr(array->object, globals.dtype);
    if (!dtype)
        return false;
    PyObject *code = PyDict_GetItem(globals.torch_dtypes, dtype);
    if (!code)
        return refuse_dtype(array->object);
    int rank = take_integers(PyObject_GetAttr(array->object, globals.shape), array->shape);
    if (rank < 0 || rank > AKO_MAX_RANK)
        return rank > 0 && refuse_rank(array->object);
    *tensor = (ako_tensor){NULL, (ako_dtype)PyLong_AsLong(code), rank, array->shape, NULL};
    unpack_int4(array->shape, rank - 1, rank, tensor);
    return true;
}

static bool read_torch_device(struct array *array)
{
    int is_cuda = take_truth(PyObject_GetAttr(array->object, globals.is_cuda));
    if (is_cuda)
        return is_cuda > 0 &&
               (array->device = (int)take_integer(CALL_METHOD(array->object, get_device))) >= 0;
    array->device = ON_CPU;
    return take_truth(PyObject_GetAttr(array->object, globals.is_cpu)) > 0 ||
           refuse_device(array->object);
}

static bool read_torch_data(const struct array *array, ako_tensor *tensor)
{
    OWNED PyObject *address = CALL_METHOD(array->object, data_ptr);
    return address && ((tensor->data = PyLong_AsVoidPtr(address)) || !PyErr_Occurred());
}

/* Returns NULL, or the function that says why ako cannot take the array. */
typedef bool refusal(PyObject *object);
static refusal *take_view(struct array *array, const struct dlpack_tensor *given,
                          ako_tensor *tensor)
{
    ako_dtype dtype = AKO_FP32;
    while (dlpack_dtypes[dtype].code != given->code || dlpack_dtypes[dtype].bits != given->bits ||
           given->lanes != 1)
        if (dtype++ == AKO_INT64)
            return refuse_dtype;
    if (given->rank > AKO_MAX_RANK)
        return refuse_rank;
    bool is_cuda = given->device_type == DLPACK_CUDA || given->device_type == DLPACK_CUDA_MANAGED;
    if (!is_cuda && given->device_type != DLPACK_CPU)
        return refuse_device;
    array->device = is_cuda ? given->device_id : ON_CPU;
    for (int d = 0; d < given->rank; d++) {
        array->shape[d] = given->shape[d];
        array->strides[d] = given->strides ? given->strides[d] : 0;
    }
    *tensor = (ako_tensor){given->data ? given->data + given->byte_offset : NULL, dtype,
                           given->rank, array->shape, given->strides ? array->strides : NULL};
    unpack_int4(array->shape, given->rank - 1, given->rank, tensor);
    return NULL;
}

static bool check_gradients(PyObject *object)
{
    int is_needed = take_truth(PyObject_GetAttr(object, globals.requires_grad));
    if (is_needed > 0)
        is_needed = take_truth(PyObject_CallNoArgs(globals.torch_wants_gradients));
    return !is_needed ||
           (is_needed > 0 && take_truth(CALL_METHOD(globals.torch_backend, check_gradients)) >= 0);
}

static bool read_torch(struct array *array, ako_tensor *tensor)
{
    PyObject *object = array->object;
    int is_negated = check_gradients(object) ? take_truth(CALL_METHOD(object, is_neg)) : -1;
    if (is_negated < 0)
        return false;
    array->is_negated = is_negated;
    /* A view passes PyTorch's integers of under 8 bits off as bytes. */
    struct dlpack_tensor view;
    if (torch_view(object, &view) && !take_view(array, &view, tensor) &&
        (view.bits > 8 || torch_has_dtype(object, tensor->dtype)))
        return true;
    return array_read_sizes(array, tensor) && read_torch_device(array) &&
           read_torch_data(array, tensor) &&
           take_integers(CALL_METHOD(object, stride), array->strides) >= 0 &&
           (tensor->strides = array->strides);
}

static bool read_dlpack(struct array *array, PyObject *backend, ako_tensor *tensor)
{
    array->capsule = CALL_METHOD(backend, export, array->object);
    const struct dlpack_tensor *given =
        array->capsule ? PyCapsule_GetPointer(array->capsule, "dltensor") : NULL;
    if (!given)
        return false;
    array->is_negated = false;
    refusal *explain = take_view(array, given, tensor);
    return !explain || explain(array->object);
}

bool array_read(struct array *array, PyObject *backend, ako_tensor *tensor)
{
    if (!(backend == globals.torch_backend ? read_torch(array, tensor)
                                           : read_dlpack(array, backend, tensor)))
        return false;
    unpack_int4(array->strides, 0, tensor->rank - 1, tensor);
    return true;
}

bool shape_is(const ako_shape *shape, ako_dtype dtype, int rank, const int64_t *extents)
{
    return shape->dtype == dtype && shape->rank == rank &&
           memcmp(shape->extents, extents, rank * sizeof *extents) == 0;
}

int64_t shape_extent(const ako_shape *shape, int dimension)
{
    bool is_packed = shape->dtype == AKO_INT4 && dimension == shape->rank - 1;
    return (shape->extents[dimension] + is_packed) >> is_packed;
}

PyObject *shape_tuple(const ako_shape *shape)
{
    PyObject *tuple = PyTuple_New(shape->rank);
    for (int d = 0; tuple && d < shape->rank; d++) {
        PyObject *extent = PyLong_FromLongLong(shape_extent(shape, d));
        if (!extent || PyTuple_SetItem(tuple, d, extent) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* Of a new array, only the address is news. */
static bool read_new(struct array *array, PyObject *backend, ako_tensor *tensor)
{
    ako_tensor read = {0};
    if (!(backend == globals.torch_backend ? read_torch_data(array, &read)
                                           : read_dlpack(array, backend, &read)))
        return false;
    tensor->data = read.data;
    return true;
}

bool array_allocate_like(struct array *array, PyObject *backend, PyObject *like, ako_tensor *tensor)
{
    return array_hold(array, CALL_METHOD(backend, empty_like, like)) &&
           read_new(array, backend, tensor);
}

bool array_allocate(struct array *array, PyObject *backend, PyObject *like, const ako_shape *shape,
                    ako_tensor *tensor)
{
    OWNED PyObject *extents = shape_tuple(shape), *code = PyLong_FromLong(shape->dtype);
    return extents && code && array_hold(array, CALL_METHOD(backend, empty, like, extents, code)) &&
           read_new(array, backend, tensor);
}

bool array_allocate_with(struct array *array, PyObject *allocator, const ako_shape *shape,
                         struct order *latest, ako_tensor *tensor)
{
    return array_hold(array, torch_empty(allocator, shape, latest)) &&
           read_torch_data(array, tensor);
}
