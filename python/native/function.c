/* Calls an op without a Python frame. torch.compile can only trace a __call__ that is written in
 * Python, so Op has one that serves any call; the interpreter prefers the vectorcall here, which
 * serves the usual ones and hands over the rest. */
#include "python/native/binding.h"
#include <structmember.h>

/* Vectorcall is the same in every Python from 3.9, though its names are limited API only from 3.12. */
#define HAVE_VECTORCALL (1UL << 11)
#define ARGUMENTS_OFFSET ((size_t)1 << (8 * sizeof(size_t) - 1))

struct function {
    PyObject ob_base;
    PyObject *(*vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);
    PyObject *bound; /* a Binding, None or NULL */
};

static PyObject *call_in_python(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords)
{
    OWNED PyObject *positional = PyTuple_New(count), *named = PyDict_New();
    if (!positional || !named)
        return NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        PyTuple_SetItem(positional, i, Py_NewRef(args[i]));
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++)
        if (PyDict_SetItem(named, PyTuple_GetItem(keywords, i), args[count + i]) != 0)
            return NULL;
    return ((ternaryfunc)PyType_GetSlot(Py_TYPE(self), Py_tp_call))(self, positional, named);
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *keywords)
{
    Py_ssize_t count = (Py_ssize_t)(flags & ~ARGUMENTS_OFFSET);
    OWNED PyObject *bound = Py_XNewRef(((struct function *)self)->bound);
    int is_traced = torch_may_be_tracing();
    if (is_traced < 0)
        return NULL;
    if (!is_traced && bound && (PyObject *)Py_TYPE(bound) == globals.binding_type) {
        __attribute__((cleanup(invocation_end))) struct invocation invocation;
        if (!invocation_begin(&invocation, (struct binding *)bound, args, count, keywords))
            return NULL;
        if (invocation_unwrap(&invocation))
            return invocation_launch(&invocation);
    }
    return call_in_python(self, args, count, keywords);
}

static PyObject *function_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                              PyObject *Py_UNUSED(keywords))
{
    struct function *self = (struct function *)PyType_GenericAlloc(type, 0);
    if (self)
        self->vectorcall = call;
    return (PyObject *)self;
}

static void function_free(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((struct function *)self)->bound);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

PyObject *function_type(void)
{
    static PyMemberDef members[] = {{"_bound", T_OBJECT, offsetof(struct function, bound), 0, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, function_new}, {Py_tp_dealloc, function_free}, {Py_tp_members, members}, {0}};
    static PyType_Spec spec = {"ako._native.Function", sizeof(struct function), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    return PyType_FromSpec(&spec);
}

/* A class statement cannot ask for vectorcall, so this derives a class that adds nothing else. */
PyObject *function_with_vectorcall(PyObject *Py_UNUSED(module), PyObject *base)
{
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(struct function, vectorcall), READONLY, NULL},
        {0}};
    static PyType_Slot slots[] = {{Py_tp_members, members}, {0}};
    static PyType_Spec spec = {"ako.Op", 0, 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | HAVE_VECTORCALL, slots};
    /* A debug build, which has this function, asserts that such a class has its own __call__. */
    if (PySys_GetObject("gettotalrefcount"))
        return Py_NewRef(base);
    OWNED PyObject *type = PyType_FromSpecWithBases(&spec, base),
                   *doc = type ? PyObject_GetAttrString(base, "__doc__") : NULL;
    return doc && PyObject_SetAttrString(type, "__doc__", doc) == 0 ? Py_NewRef(type) : NULL;
}
