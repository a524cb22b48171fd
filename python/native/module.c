/* The module's functions and its class Binding. ako/_native.pyi states their types. */
#include "python/native/binding.h"

struct globals globals;

bool raise_error(const ako_error *err)
{
    /* Ctrl-C ends a tune as well, and is the better reason. */
    if (PyErr_CheckSignals() == 0)
        PyErr_Format(PyTuple_GetItem(globals.errors, err->status), "%s", err->message);
    return false;
}

static PyObject *setup(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "O!OO", &PyTuple_Type, &globals.errors, &globals.find_backend,
                          &globals.packed_type))
        return NULL;
    Py_INCREF(args); /* kept for good, and with it the three */
    Py_RETURN_NONE;
}

static PyObject *setup_torch(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (!PyArg_ParseTuple(args, "O!OO!O", &PyType_Type, &globals.torch_tensor,
                          &globals.torch_backend, &PyDict_Type, &globals.torch_dtypes,
                          &globals.torch_wants_gradients))
        return NULL;
    Py_INCREF(args);
    Py_RETURN_NONE;
}

/* A cache is never closed, since a CUDA graph may hold its kernels for the life of the process. */
static PyObject *open_cache(PyObject *Py_UNUSED(module), PyObject *args)
{
    ako_options options = {0};
    ako_error err;
    Py_ssize_t length;
    int on_miss, chained, cpu;
    if (!PyArg_ParseTuple(args, "z#z#z#z#ipp", &options.cache, &length, &options.bundle, &length,
                          &options.program, &length, &options.record, &length, &on_miss, &chained,
                          &cpu))
        return NULL;
    options.on_miss = (ako_miss_policy)on_miss;
    options.chained = chained;
    options.cpu = cpu;
    ako_cache *cache = ako_open(&options, &err);
    return cache || raise_error(&err) ? PyCapsule_New(cache, "ako_cache", NULL) : NULL;
}

static PyObject *get_op(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule;
    const char *name;
    ako_cache *cache;
    ako_error err;
    if (!PyArg_ParseTuple(args, "Oy", &capsule, &name) ||
        !(cache = PyCapsule_GetPointer(capsule, "ako_cache")))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    ako_op *op = ako_get_op(cache, name, &err);
    PyEval_RestoreThread(thread);
    return op || raise_error(&err)
               ? Py_BuildValue("Ns", PyCapsule_New(op, "ako_op", NULL), ako_op_json(op))
               : NULL;
}

static PyObject *binding_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct binding parsed = {0};
    PyObject *capsule, *updates, *defaults;
    if (!PyArg_ParseTuple(args, "OUO!piO!O!", &capsule, &parsed.name, &PyDict_Type, &parsed.slots,
                          &parsed.cpu, &parsed.input_count, &PyTuple_Type, &updates, &PyTuple_Type,
                          &defaults) ||
        !(parsed.op = PyCapsule_GetPointer(capsule, "ako_op")))
        return NULL;
    for (int i = 0; i < PyTuple_Size(updates) && i < AKO_MAX_TENSORS; i++)
        parsed.updates[parsed.tensor_count++] = (int)PyLong_AsLong(PyTuple_GetItem(updates, i));
    for (int i = 0; i < parsed.tensor_count; i++)
        parsed.has_packings |= (parsed.packings[i] = ako_packing(parsed.op, i)) != NULL;
    for (int i = 0; i < PyTuple_Size(defaults) && i < MAX_SCALARS; i++)
        parsed.defaults[parsed.scalar_count++] = PyFloat_AsDouble(PyTuple_GetItem(defaults, i));
    struct binding *self = PyErr_Occurred() ? NULL : (struct binding *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    parsed.ob_base = self->ob_base;
    *self = parsed;
    Py_INCREF(self->name);
    Py_INCREF(self->slots);
    return (PyObject *)self;
}

static void binding_free(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    struct binding *binding = (struct binding *)self;
    Py_DECREF(binding->name);
    Py_DECREF(binding->slots);
    Py_XDECREF(binding->scratch_order.arguments);
    for (int i = 0; i < binding->tensor_count; i++)
        Py_XDECREF(binding->orders[i].arguments);
    PyObject_Free(self);
    Py_DECREF(type);
}

#define INVOKER(verb)                                                                              \
    static PyObject *binding_##verb(PyObject *self, PyObject *const *args, Py_ssize_t count,       \
                                    PyObject *keywords)                                            \
    {                                                                                              \
        __attribute__((cleanup(invocation_end))) struct invocation invocation;                     \
        bool ok = invocation_begin(&invocation, (struct binding *)self, args, count, keywords);    \
        return ok ? invocation_##verb(&invocation) : NULL;                                         \
    }
INVOKER(launch)
INVOKER(choose)
INVOKER(shapes)

static PyObject *binding_warm(PyObject *self, PyObject *args)
{
    int dtype, device;
    const char *shape;
    ako_error err;
    if (!PyArg_ParseTuple(args, "izi", &dtype, &shape, &device))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    ako_status status =
        ako_warm(((struct binding *)self)->op, (ako_dtype)dtype, shape, AKO_GPU(device), &err);
    PyEval_RestoreThread(thread);
    return status == AKO_OK || raise_error(&err) ? Py_NewRef(Py_None) : NULL;
}

/* Takes two host arrays of one shape and dtype. */
static PyObject *binding_pack(PyObject *self, PyObject *args)
{
    __attribute__((cleanup(array_release))) struct array plain = {0}, packed = {0};
    PyObject *source, *target;
    ako_tensor from, to;
    ako_error err;
    int index;
    if (!PyArg_ParseTuple(args, "iOO", &index, &source, &target))
        return NULL;
    OWNED PyObject *backend = backend_of(source);
    if (!backend || !array_hold(&plain, Py_NewRef(source)) || !array_read(&plain, backend, &from) ||
        !array_hold(&packed, Py_NewRef(target)) || !array_read(&packed, backend, &to))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    ako_status status = ako_pack(((struct binding *)self)->op, index, &from, to.data, &err);
    PyEval_RestoreThread(thread);
    return status == AKO_OK || raise_error(&err) ? Py_NewRef(Py_None) : NULL;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS
static PyMethodDef binding_methods[] = {
    {"launch", FAST(binding_launch), NULL},     {"choose", FAST(binding_choose), NULL},
    {"shapes", FAST(binding_shapes), NULL},     {"warm", binding_warm, METH_VARARGS, NULL},
    {"pack", binding_pack, METH_VARARGS, NULL}, {0}};
static PyType_Slot binding_slots[] = {
    {Py_tp_new, binding_new}, {Py_tp_dealloc, binding_free}, {Py_tp_methods, binding_methods}, {0}};
static PyType_Spec binding_spec = {"ako._native.Binding", sizeof(struct binding), 0,
                                   Py_TPFLAGS_DEFAULT, binding_slots};

static PyMethodDef functions[] = {{"setup", setup, METH_VARARGS, NULL},
                                  {"setup_torch", setup_torch, METH_VARARGS, NULL},
                                  {"setup_shortcuts", torch_setup_shortcuts, METH_VARARGS, NULL},
                                  {"with_vectorcall", function_with_vectorcall, METH_O, NULL},
                                  {"open_cache", open_cache, METH_VARARGS, NULL},
                                  {"get_op", get_op, METH_VARARGS, NULL},
                                  {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ako._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
#define X(name)                                                                                    \
    if (!(globals.name = PyUnicode_InternFromString(#name)))                                       \
        return NULL;
    NAMES(X)
#undef X
    OWNED PyObject *module = PyModule_Create(&definition);
    OWNED PyObject *function = module ? function_type() : NULL;
    if (!function || !(globals.binding_type = PyType_FromSpec(&binding_spec)) ||
        PyModule_AddObjectRef(module, "Binding", globals.binding_type) != 0 ||
        PyModule_AddObjectRef(module, "Function", function) != 0 ||
        PyModule_AddStringConstant(module, "VERSION", AKO_VERSION) != 0)
        return NULL;
    return Py_NewRef(module);
}
