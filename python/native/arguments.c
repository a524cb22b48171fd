/* Sorts a call's arguments into their slots. */
#include "python/native/binding.h"
#include <math.h>

static bool refuse(const struct invocation *self, const char *problem, PyObject *name)
{
    PyErr_Format(PyExc_TypeError, "%U() %s %R", self->binding->name, problem, name);
    return false;
}

static bool refuse_missing(const struct invocation *self, int slot)
{
    PyObject *name = Py_None, *number;
    Py_ssize_t position = 0;
    while (PyDict_Next(self->binding->slots, &position, &name, &number) &&
           PyLong_AsLong(number) != slot)
        continue;
    return refuse(self, "is missing the argument", name);
}

static bool add_setting(struct invocation *self, PyObject *name, PyObject *value)
{
    OWNED PyObject *word = PyObject_Str(value);
    const char *text = word ? PyUnicode_AsUTF8AndSize(word, NULL) : NULL;
    if (!text)
        return false;
    const char *key = PyUnicode_AsUTF8AndSize(name, NULL);
    size_t used = strlen(self->settings);
    if (strchr(text, ',') || used + strlen(key) + strlen(text) + sizeof "=," > SETTINGS_BYTES)
        return refuse(self, "needs a word or an integer for", name);
    stpcpy(stpcpy(stpcpy(stpcpy(self->settings + used, key), "="), text), ",");
    return true;
}

static bool take_keyword(struct invocation *self, PyObject *name, PyObject *value)
{
    PyObject *number = PyDict_GetItem(self->binding->slots, name);
    if (!number)
        return refuse(self, "got an unexpected keyword argument", name);
    long slot = PyLong_AsLong(number);
    if (value == Py_None)
        return true;
    if (slot == SLOT_SETTING)
        return add_setting(self, name, value);
    if (self->values[slot])
        return refuse(self, "got two values for", name);
    self->values[slot] = value;
    return true;
}

static bool take_scalars(struct invocation *self)
{
    for (int i = 0; i < self->binding->scalar_count; i++) {
        PyObject *value = self->values[SLOT_SCALARS + i];
        if (value && value != Py_None) {
            if ((self->scalars[i] = PyFloat_AsDouble(value)) == -1 && PyErr_Occurred())
                return false;
        } else if (isnan(self->scalars[i] = self->binding->defaults[i])) {
            return refuse_missing(self, SLOT_SCALARS + i);
        }
    }
    return true;
}

/* `out` has an array or None for each output that updates no input. */
static bool take_outputs(struct invocation *self, PyObject *out)
{
    const struct binding *binding = self->binding;
    bool is_tuple = PyTuple_Check(out);
    Py_ssize_t given = is_tuple ? PyTuple_Size(out) : 1, wanted = 0;
    for (int i = binding->input_count; i < binding->tensor_count; i++)
        if (binding->updates[i] < 0 && wanted++ < given) {
            PyObject *value = is_tuple ? PyTuple_GetItem(out, wanted - 1) : out;
            self->values[i] = value == Py_None ? NULL : value;
        }
    if (given != wanted)
        PyErr_Format(PyExc_TypeError, "%U() takes %zd arrays as out, not %zd", binding->name,
                     wanted, given);
    return given == wanted;
}

static void clear(struct invocation *self, struct binding *binding)
{
    self->binding = binding;
    self->backend = self->allocator = self->scratch.object = self->scratch.capsule = NULL;
    self->zeroed.object = self->zeroed.capsule = NULL;
    self->settings[0] = '\0';
    memset(self->values, 0, sizeof self->values);
    for (int i = 0; i < binding->tensor_count; i++)
        self->arrays[i].object = self->arrays[i].capsule = NULL;
    self->call = (ako_call){.tensors = self->tensors,
                            .tensor_count = binding->tensor_count,
                            .scalars = self->scalars,
                            .scalar_count = binding->scalar_count,
                            .settings = self->settings,
                            .packings = binding->has_packings ? binding->packings : NULL};
}

bool invocation_begin(struct invocation *self, struct binding *binding, PyObject *const *args,
                      Py_ssize_t count, PyObject *keywords)
{
    clear(self, binding);
    if (count > binding->input_count + binding->scalar_count) {
        PyErr_Format(PyExc_TypeError, "%U() takes at most %d positional arguments", binding->name,
                     binding->input_count + binding->scalar_count);
        return false;
    }
    for (int i = 0; i < count; i++)
        self->values[i < binding->input_count ? i : SLOT_SCALARS + i - binding->input_count] =
            args[i];
    for (Py_ssize_t i = 0; keywords && i < PyTuple_Size(keywords); i++)
        if (!take_keyword(self, PyTuple_GetItem(keywords, i), args[count + i]))
            return false;
    for (int i = 0; i < binding->input_count; i++)
        if (!self->values[i])
            return refuse_missing(self, i);
    return take_scalars(self) &&
           (!self->values[SLOT_OUT] || take_outputs(self, self->values[SLOT_OUT]));
}

static bool unwrap(struct invocation *self, int index)
{
    PyObject *packed = self->values[index];
    if ((PyObject *)Py_TYPE(packed) != globals.packed_type)
        return false;
    OWNED PyObject *packing = PyObject_GetAttr(packed, globals.packing);
    const char *name = packing ? PyUnicode_AsUTF8AndSize(packing, NULL) : NULL;
    if (!name || strcmp(name, self->binding->packings[index]) != 0 ||
        !array_hold(&self->arrays[index], PyObject_GetAttr(packed, globals.array)))
        return PyErr_Clear(), false;
    self->values[index] = self->arrays[index].object; /* `packed` is frozen, and keeps it */
    return true;
}

bool invocation_unwrap(struct invocation *self)
{
    for (int i = 0; self->binding->has_packings && i < self->binding->input_count; i++)
        if (self->binding->packings[i] && !unwrap(self, i))
            return false;
    return true;
}

void invocation_end(struct invocation *self)
{
    for (int i = 0; i < self->binding->tensor_count; i++)
        array_release(&self->arrays[i]);
    array_release(&self->scratch);
    array_release(&self->zeroed);
    Py_XDECREF(self->backend);
}
