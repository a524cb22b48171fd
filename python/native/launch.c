/* Gives a call the memory that it needs, and launches it. */
#include "python/native/binding.h"

static bool refuse(const struct invocation *self, const char *problem)
{
    PyErr_Format(PyTuple_GetItem(globals.errors, AKO_BAD_INPUT), "%U: %s", self->binding->name,
                 problem);
    return false;
}

/* The first array decides the library and the device, and new arrays are made like it. */
static PyObject *first_array(const struct invocation *self)
{
    return self->values[0];
}

static bool read_given(struct invocation *self, PyObject *object, struct array *array,
                       ako_tensor *tensor)
{
    OWNED PyObject *backend = backend_of(object);
    if (!backend || !array_hold(array, Py_NewRef(object)) || !array_read(array, backend, tensor))
        return false;
    if (!self->backend) {
        self->backend = Py_NewRef(backend);
        self->device = array->device;
        self->is_plain = true;
    }
    self->is_plain &= torch_is_plain(object);
    if (backend != self->backend || array->device != self->device)
        return refuse(self, "its arrays must be of one library and on one device");
    if ((self->device == ON_CPU) != self->binding->cpu)
        return refuse(self, self->binding->cpu
                                ? "ako is configured for the CPU, and the arrays are on a GPU"
                                : "the arrays are on the CPU; move them to a GPU, or emulate one "
                                  "with ako.configure(device=\"cpu\")");
    return true;
}

static bool is_usable(const struct invocation *self, int index)
{
    return !self->arrays[index].is_negated &&
           ako_takes_layout(self->binding->op, index, &self->tensors[index]);
}

/* A weight or a KV cache that is copied at each call can cost far more than the call. */
static bool warn_of_copy(const struct invocation *self, int index)
{
    int64_t count = 1;
    for (int d = 0; d < self->tensors[index].rank; d++)
        count *= self->tensors[index].shape[d];
    return count < 1 << 24 || PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                                               "%U: no kernel takes the layout of input %d, so "
                                               "each call copies all of it; store it densely",
                                               self->binding->name, index) == 0;
}

static bool read_input(struct invocation *self, int index)
{
    struct array *array = &self->arrays[index];
    if (!read_given(self, self->values[index], array, &self->tensors[index]))
        return false;
    if (is_usable(self, index))
        return true;
    self->call.unchained = true; /* the copy may be of a constant */
    return warn_of_copy(self, index) &&
           array_hold(array, CALL_METHOD(self->backend, copy, self->values[index])) &&
           array_read(array, self->backend, &self->tensors[index]);
}

/* Where no input has the op's dtype, `dtype` or `out` gives it. */
static bool find_shapes(struct invocation *self)
{
    const struct binding *binding = self->binding;
    long dtype = -1;
    if (self->values[SLOT_DTYPE]) {
        OWNED PyObject *code = CALL_METHOD(self->backend, dtype_code, self->values[SLOT_DTYPE]);
        if (!code)
            return false;
        dtype = PyLong_AsLong(code);
    }
    for (int i = binding->input_count; i < binding->tensor_count; i++)
        if (!self->arrays[i].object)
            self->tensors[i].dtype = (ako_dtype)dtype;
    ako_error err;
    return ako_output_shapes(binding->op, &self->call, self->shapes, &err) == AKO_OK ||
           raise_error(&err);
}

static bool is_dense(const ako_tensor *tensor)
{
    int64_t tight = 1;
    for (int d = tensor->rank - 1; tensor->strides && d >= 0; tight *= tensor->shape[d--])
        if (tensor->strides[d] != tight)
            return false;
    return true;
}

static bool has_shape(const ako_tensor *tensor, const ako_shape *shape)
{
    return shape_is(shape, tensor->dtype, tensor->rank, tensor->shape);
}

static bool has_allocator(struct invocation *self)
{
    return self->is_plain && (self->allocator || (self->allocator = torch_allocator(self->device)));
}

static bool allocate_output(struct invocation *self, int index)
{
    const ako_shape *shape = &self->shapes[index];
    ako_tensor *tensor = &self->tensors[index];
    *tensor = (ako_tensor){NULL, shape->dtype, shape->rank, shape->extents, NULL};
    if (has_allocator(self))
        return array_allocate_with(&self->arrays[index], self->allocator, shape,
                                   &self->binding->orders[index], tensor);
    /* The next quickest way. */
    for (int i = 0; i < self->binding->input_count; i++)
        if (has_shape(&self->tensors[i], shape) && is_dense(&self->tensors[i]))
            return array_allocate_like(&self->arrays[index], self->backend, self->arrays[i].object,
                                       tensor);
    return array_allocate(&self->arrays[index], self->backend, first_array(self), shape, tensor);
}

static bool place_output(struct invocation *self, int index)
{
    int updated = self->binding->updates[index];
    if (updated >= 0) {
        self->values[index] = self->values[updated];
        self->tensors[index] = self->tensors[updated];
        return array_hold(&self->arrays[index], Py_NewRef(self->arrays[updated].object));
    }
    if (!self->values[index])
        return allocate_output(self, index);
    if (!has_shape(&self->tensors[index], &self->shapes[index]))
        return refuse(self, "out has another shape or dtype than the result");
    return is_usable(self, index) || allocate_output(self, index);
}

static bool read_zeroed(struct invocation *self)
{
    ako_tensor tensor;
    if (!read_given(self, self->values[SLOT_ZEROED], &self->zeroed, &tensor))
        return false;
    if (tensor.dtype != AKO_INT4 || tensor.rank != 1 || !is_dense(&tensor))
        return refuse(self, "zeroed_scratch must be a dense array of uint8 with one dimension");
    self->call.zeroed = tensor.data;
    self->call.zeroed_bytes = tensor.shape[0] / 2;
    return true;
}

static bool find_stream(struct invocation *self)
{
    if (self->device == ON_CPU)
        return true;
    self->call.device = AKO_GPU(self->device);
    if (self->is_plain)
        return torch_stream(self->device, &self->call.stream);
    OWNED PyObject *device = PyLong_FromLong(self->device);
    OWNED PyObject *stream = device ? CALL_METHOD(self->backend, stream, device) : NULL;
    return stream && ((self->call.stream = PyLong_AsVoidPtr(stream)) || !PyErr_Occurred());
}

static bool prepare(struct invocation *self)
{
    const struct binding *binding = self->binding;
    if (!first_array(self))
        return refuse(self, "it has no input, so pass out");
    for (int i = 0; i < binding->tensor_count; i++)
        if (i < binding->input_count
                ? !read_input(self, i)
                : self->values[i] &&
                      !read_given(self, self->values[i], &self->arrays[i], &self->tensors[i]))
            return false;
    if (!find_shapes(self))
        return false;
    for (int i = binding->input_count; i < binding->tensor_count; i++)
        if (!place_output(self, i))
            return false;
    return (!self->values[SLOT_ZEROED] || read_zeroed(self)) && find_stream(self);
}

/* Other threads run meanwhile: a miss takes seconds, and a launch waits when the queue is full.
 * A call is taken to need scratch if the last one did; a launch that lacks it does nothing. */
static ako_status choose_and_launch(struct invocation *self, ako_choice *choice, bool launches,
                                    ako_error *err)
{
    ako_op *op = self->binding->op;
    bool is_ready = launches && (self->call.scratch || !self->binding->needed_scratch);
    PyThreadState *thread = PyEval_SaveThread();
    ako_status status = is_ready ? ako_launch(op, &self->call, err) : AKO_BAD_INPUT;
    choice->scratch_bytes = self->call.scratch_bytes;
    if (status == AKO_BAD_INPUT && (status = ako_choose(op, &self->call, choice, err)) == AKO_OK &&
        launches && choice->scratch_bytes <= self->call.scratch_bytes)
        status = ako_launch(op, &self->call, err);
    PyEval_RestoreThread(thread);
    return status;
}

/* An `out` that overlaps another array is written through a new one. */
static bool serve(struct invocation *self, ako_choice *choice, bool launches)
{
    ako_error err;
    ako_status status = choose_and_launch(self, choice, launches, &err);
    if (status == AKO_RULED_OUT && self->values[SLOT_OUT]) {
        for (int i = self->binding->input_count; i < self->binding->tensor_count; i++)
            if (self->binding->updates[i] < 0 && !allocate_output(self, i))
                return false;
        status = choose_and_launch(self, choice, launches, &err);
    }
    return status == AKO_OK || raise_error(&err);
}

static bool launch(struct invocation *self)
{
    ako_choice choice;
    while (serve(self, &choice, true)) {
        self->binding->needed_scratch = choice.scratch_bytes > 0;
        if (choice.scratch_bytes <= self->call.scratch_bytes)
            return true;
        ako_shape bytes = {AKO_INT8, 1, {(int64_t)choice.scratch_bytes}};
        ako_tensor tensor;
        if (!(has_allocator(self) ? array_allocate_with(&self->scratch, self->allocator, &bytes,
                                                        &self->binding->scratch_order, &tensor)
                                  : array_allocate(&self->scratch, self->backend, first_array(self),
                                                   &bytes, &tensor)))
            return false;
        self->call.scratch = tensor.data;
        self->call.scratch_bytes = choice.scratch_bytes;
    }
    return false;
}

/* A new reference to the caller's own array for an output if there is one, else to the new one. */
static PyObject *deliver(struct invocation *self, int index)
{
    PyObject *given = self->values[index], *written = self->arrays[index].object;
    if (!given)
        return Py_NewRef(written);
    OWNED PyObject *done = given != written ? CALL_METHOD(self->backend, assign, given, written)
                           : self->is_plain ? torch_changed(given)
                                            : CALL_METHOD(self->backend, changed, given);
    return done ? Py_NewRef(given) : NULL;
}

static PyObject *for_each_output(struct invocation *self,
                                 PyObject *(*make)(struct invocation *, int))
{
    int first = self->binding->input_count, count = self->binding->tensor_count - first;
    PyObject *results = PyTuple_New(count);
    for (int i = 0; results && i < count; i++) {
        PyObject *result = make(self, first + i);
        if (!result || PyTuple_SetItem(results, i, result) != 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *invocation_launch(struct invocation *self)
{
    if (!prepare(self) || !launch(self))
        return NULL;
    int first = self->binding->input_count;
    return first + 1 == self->binding->tensor_count ? deliver(self, first)
                                                    : for_each_output(self, deliver);
}

PyObject *invocation_choose(struct invocation *self)
{
    ako_choice choice;
    if (!prepare(self) || !serve(self, &choice, false))
        return NULL;
    return Py_BuildValue("sssnn", choice.id, choice.variant, choice.params,
                         (Py_ssize_t)choice.scratch_bytes, (Py_ssize_t)choice.zeroed_bytes);
}

static PyObject *describe_output(struct invocation *self, int index)
{
    return Py_BuildValue("iN", (int)self->shapes[index].dtype, shape_tuple(&self->shapes[index]));
}

PyObject *invocation_shapes(struct invocation *self)
{
    if (!globals.torch_backend)
        return refuse(self, "shapes are for PyTorch alone"), NULL;
    self->backend = Py_NewRef(globals.torch_backend);
    for (int i = 0; i < self->binding->input_count; i++)
        if (!array_hold(&self->arrays[i], Py_NewRef(self->values[i])) ||
            !array_read_sizes(&self->arrays[i], &self->tensors[i]))
            return NULL;
    return find_shapes(self) ? for_each_output(self, describe_output) : NULL;
}
