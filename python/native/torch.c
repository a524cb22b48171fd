/* Shortcuts past PyTorch's Python methods and its dispatcher, for tensors of its own classes. They
 * change no result: where one does not apply, the caller takes the general way. */
#include "python/native/native.h"

enum { EXCHANGE_MAJOR_VERSION = 1, SWITCH_COUNT = 2 };

/* The layout of DLPack's DLPackExchangeAPI. Its functions return 0, or set a Python exception. */
struct dlpack_exchange {
    uint32_t major, minor;
    const void *older, *owning_functions[3];
    int (*view)(PyObject *object, struct dlpack_tensor *tensor);
    int (*current_stream)(int device_type, int32_t device, void **stream);
};

/* ako/_torch.py describes these. */
static struct {
    const struct dlpack_exchange *exchange;
    PyObject *parameter, *dtypes;
    PyObject *empty_on_cpu, *empty_on_gpu, *current_gpu, *count_gpus, *increment_versions;
    struct {
        PyObject *function;
        PyObject *scope, *name, *rest; /* a dict, a key, and its value while nothing traces */
    } switches[SWITCH_COUNT];
} torch;

PyObject *torch_setup_shortcuts(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule;
#define SWITCH(i)                                                                                  \
    &torch.switches[i].function, &PyDict_Type, &torch.switches[i].scope, &torch.switches[i].name,  \
        &torch.switches[i].rest
    if (!PyArg_ParseTuple(args, "OOO!OOOOOOO!UOOO!UO", &capsule, &torch.parameter, &PyTuple_Type,
                          &torch.dtypes, &torch.empty_on_cpu, &torch.empty_on_gpu,
                          &torch.current_gpu, &torch.count_gpus, &torch.increment_versions,
                          SWITCH(0), SWITCH(1)))
        return NULL;
    const struct dlpack_exchange *exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (!exchange)
        return NULL;
    Py_INCREF(args); /* kept for good */
    if (exchange->major == EXCHANGE_MAJOR_VERSION && exchange->view)
        torch.exchange = exchange;
    Py_RETURN_NONE;
}

int torch_may_be_tracing(void)
{
    if (!torch.exchange)
        return globals.torch_backend != NULL;
    for (int i = 0; i < SWITCH_COUNT; i++) {
        OWNED PyObject *state = PyObject_CallNoArgs(torch.switches[i].function);
        int is_on = state ? PyObject_IsTrue(state) : -1;
        if (is_on)
            return is_on;
        if (PyDict_GetItemWithError(torch.switches[i].scope, torch.switches[i].name) !=
            torch.switches[i].rest)
            return 1;
    }
    return 0;
}

bool torch_is_plain(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    return torch.exchange && (type == globals.torch_tensor || type == torch.parameter);
}

bool torch_view(PyObject *object, struct dlpack_tensor *view)
{
    if (!torch_is_plain(object))
        return false;
    if (torch.exchange->view(object, view) == 0)
        return true;
    PyErr_Clear();
    return false;
}

bool torch_has_dtype(PyObject *object, ako_dtype dtype)
{
    OWNED PyObject *found = PyObject_GetAttr(object, globals.dtype);
    PyErr_Clear();
    return found == PyTuple_GetItem(torch.dtypes, dtype);
}

bool torch_stream(int device, void **stream)
{
    return torch.exchange->current_stream(DLPACK_CUDA, device, stream) == 0;
}

PyObject *torch_changed(PyObject *object)
{
    OWNED PyObject *objects = PyTuple_Pack(1, object);
    return objects ? PyObject_CallFunctionObjArgs(torch.increment_versions, objects, NULL) : NULL;
}

/* -1 on failure. */
static long ask(PyObject *function)
{
    OWNED PyObject *answer = PyObject_CallNoArgs(function);
    return answer ? PyLong_AsLong(answer) : (PyErr_Clear(), -1);
}

PyObject *torch_allocator(int device)
{
    static long gpu_count; /* which is settled once a tensor is on one */
    if (device == ON_CPU)
        return torch.empty_on_cpu;
    if (!gpu_count)
        gpu_count = ask(torch.count_gpus);
    return gpu_count == 1 || ask(torch.current_gpu) == device ? torch.empty_on_gpu : NULL;
}

/* The sizes, strides and dtype of a dense tensor. */
static PyObject *write_order(const ako_shape *shape)
{
    ako_shape strides = {AKO_INT64, shape->rank, {0}};
    uint64_t tight = 1; /* PyTorch refuses sizes that overflow */
    for (int d = shape->rank - 1; d >= 0; d--) {
        strides.extents[d] = (int64_t)tight;
        tight *= shape_extent(shape, d) > 1 ? shape_extent(shape, d) : 1;
    }
    return Py_BuildValue("NNO", shape_tuple(shape), shape_tuple(&strides),
                         PyTuple_GetItem(torch.dtypes, shape->dtype));
}

PyObject *torch_empty(PyObject *allocator, const ako_shape *shape, struct order *latest)
{
    if (!latest->arguments ||
        !shape_is(&latest->shape, shape->dtype, shape->rank, shape->extents)) {
        PyObject *fresh = write_order(shape), *stale = latest->arguments;
        if (!fresh)
            return NULL;
        *latest = (struct order){fresh, *shape};
        Py_XDECREF(stale);
    }
    OWNED PyObject *arguments = Py_NewRef(latest->arguments); /* another thread may replace them */
    return PyObject_Call(allocator, arguments, NULL);
}
