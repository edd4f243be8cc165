#include "operands.h"

#include "held.h"
#include "ndarray.h"
#include "options.h"
#include "types.h"

/* Where a view lies. */
typedef struct whereabouts {
    const device *device;
    DLDevice place;
} whereabouts;

void begin_operands(operands *set) {
    set->count = 0;
    set->stream = NULL;
    set->workspace = NULL;
    set->must_wait = false;
}

void release_operands(operands *set) {
    if (set->workspace && set->workspace->deleter)
        set->workspace->deleter(set->workspace);
    while (set->count > 0)
        Py_DECREF(set->owners[--set->count]);
}

PyObject *with_operands(PyObject *(*body)(PyObject *, operands *), PyObject *arguments) {
    operands set;
    begin_operands(&set);
    PyObject *result = body(arguments, &set);
    release_operands(&set);
    return result;
}

static bool refuse_type(const char *name, DLDataType type) {
    static const char *const families[] = {"int", "uint", "float", NULL, "bfloat", "complex"};
    enum { BOOL = 6 };
    char text[48] = "bool";
    if (type.code < COUNT_OF(families) && families[type.code] && type.lanes == 1)
        snprintf(text, sizeof text, "%s%d", families[type.code], type.bits);
    else if (type.code != BOOL)
        snprintf(text, sizeof text, "DLPack's (%d, %d, %d)", type.code, type.bits, type.lanes);
    return RAISE(TypeError, "%s is %s" TYPES_TAKEN, name, text);
}

static bool view_dltensor(const char *name, const DLTensor *source, weft_tensor *tensor,
                          whereabouts *where) {
    const char *refusal = weft_from_dlpack(source, tensor);
    if (refusal && !weft_type_from_dlpack(source->dtype))
        return refuse_type(name, source->dtype);
    if (refusal)
        return RAISE(ValueError, "%s has %d axes: %s", name, source->ndim, refusal);
    /* CuPy divides a negative stride by the element's size as an unsigned number. */
    const int shift = __builtin_ctz(source->dtype.bits / 8);
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        tensor->stride[axis] = (int64_t)((uint64_t)tensor->stride[axis] << shift) >> shift;
    *where = (whereabouts){device_of_dlpack(name, source->device), source->device};
    return where->device != NULL;
}

/* What is written into a copy would be lost with it. */
static bool is_in_place(const char *name, PyObject *exported) {
    const versioned_tensor *source = PyCapsule_IsValid(exported, "dltensor_versioned")
                                         ? PyCapsule_GetPointer(exported, "dltensor_versioned")
                                         : NULL;
    return !source || !(source->flags & TENSOR_IS_A_COPY) ||
           RAISE(ValueError, "%s was exported as a copy, so weft cannot write into it", name);
}

/* The capsule keeps its name, so that it goes on owning the tensor. */
static const DLTensor *open_capsule(const char *name, PyObject *capsule, bool is_output) {
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return PyCapsule_GetPointer(capsule, "dltensor");
    const versioned_tensor *source = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (source->major != EXCHANGE_MAJOR_VERSION)
        PyErr_Format(PyExc_TypeError, "%s speaks version %u of DLPack", name, source->major);
    else if (is_output && source->flags & TENSOR_IS_READ_ONLY)
        PyErr_Format(PyExc_ValueError, "%s is read-only", name);
    else if (!is_output || is_in_place(name, capsule))
        return &source->tensor;
    return NULL;
}

/* Frameworks raise what they like for sparse arrays, or those with no memory. */
static PyObject *refuse_with_cause(const char *name) {
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_Format(PyExc_TypeError, "%s is not a strided array in memory: %.200S", name, cause);
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
    return NULL;
}

/* Views what an adapter exported, and returns the owner of the memory. */
static PyObject *view(const char *name, PyObject *exported, const framework *kind, bool is_output,
                      weft_tensor *tensor, whereabouts *where) {
    if (is_ndarray(exported)) {
        where->device = &the_cpu;
        return view_ndarray(name, exported, is_output, tensor);
    }
    if (PyCapsule_CheckExact(exported)) {
        const DLTensor *source = open_capsule(name, exported, is_output);
        return source && view_dltensor(name, source, tensor, where) ? Py_NewRef(exported) : NULL;
    }
    if (kind && kind->exchange) {
        DLTensor source;
        if (kind->exchange->view(exported, &source) != 0)
            return refuse_with_cause(name);
        return view_dltensor(name, &source, tensor, where) ? Py_NewRef(exported) : NULL;
    }
    held *own;
    if (!filled_held(exported, &own))
        return NULL;
    *tensor = own->tensor;
    where->device = own->device;
    return Py_NewRef(exported);
}

/* `consumer` is None, or the stream of another framework that must wait for the array. */
static PyObject *export_and_view(const char *name, PyObject *array, const framework *kind,
                                 PyObject *consumer, bool is_output, weft_tensor *tensor,
                                 whereabouts *where) {
    PyObject *exported = PyObject_CallFunctionObjArgs(kind->export, array, consumer, NULL);
    if (!exported)
        return NULL;
    PyObject *owner = view(name, exported, kind, is_output, tensor, where);
    Py_DECREF(exported);
    return owner;
}

static bool follow(operands *set, const char *name, PyObject *leader, const framework *kind,
                   const whereabouts *where) {
    set->leader = leader;
    set->leader_name = name;
    set->kind = kind;
    set->device = where->device;
    set->place = where->place;
    if (!kind || set->device == &the_cpu)
        return true;
    set->must_wait = !kind->shares_stream;
    if (kind->exchange)
        return kind->exchange->current_stream((int32_t)where->place.device_type,
                                              where->place.device_id, &set->stream) == 0;
    PyObject *address = PyObject_CallFunctionObjArgs(kind->stream, leader, NULL);
    if (address)
        set->stream = PyLong_AsVoidPtr(address);
    Py_XDECREF(address);
    return !PyErr_Occurred();
}

static PyObject *view_any(operands *set, const char *name, PyObject *array, bool is_output,
                          const framework **kind, whereabouts *where) {
    weft_tensor *tensor = &set->tensors[set->count];
    const bool leads = set->count == 0;
    if (is_ndarray(array) || (!leads && PyObject_TypeCheck(array, held_type)))
        return view(name, array, NULL, is_output, tensor, where);
    if (!(*kind = framework_of(array)))
        return NULL;
    if (is_output) {
        PyObject *none = PyObject_CallFunctionObjArgs((*kind)->prepare_to_write, array, NULL);
        if (!none)
            return NULL;
        Py_DECREF(none);
    }
    if (leads || set->device == &the_cpu || *kind == set->kind)
        return export_and_view(name, array, *kind, Py_None, is_output, tensor, where);

    set->must_wait = true;
    PyObject *consumer = PyLong_FromVoidPtr(set->stream);
    PyObject *owner =
        consumer ? export_and_view(name, array, *kind, consumer, is_output, tensor, where) : NULL;
    Py_XDECREF(consumer);
    return owner;
}

static bool add(operands *set, const char *name, PyObject *array, bool is_output,
                const weft_tensor **tensor) {
    const framework *kind = NULL;
    whereabouts where = {0};
    PyObject *owner = view_any(set, name, array, is_output, &kind, &where);
    if (!owner)
        return false;
    *tensor = &set->tensors[set->count];
    set->owners[set->count++] = owner;
    if (set->count == 1)
        return follow(set, name, array, kind, &where);
    return where.device == set->device ||
           RAISE(ValueError, "%s is on %s but %s is on %s", set->leader_name, set->device->name,
                 name, where.device->name);
}

bool add_input(operands *set, const char *name, PyObject *array, const weft_tensor **tensor) {
    return add(set, name, array, false, tensor);
}

bool add_optional(operands *set, const char *name, PyObject *array, const weft_tensor **tensor) {
    *tensor = NULL;
    return !is_given(array) || add(set, name, array, false, tensor);
}

bool add_output(operands *set, const char *name, PyObject *array, const weft_tensor **tensor) {
    return add(set, name, array, true, tensor);
}

bool add_number(operands *set, const char *name, double value, weft_type type,
                const weft_tensor **tensor) {
    PyObject *frameworks = frameworks_module();
    PyObject *scalar = frameworks ? PyObject_CallMethod(frameworks, "scalar_like", "Ods",
                                                        set->leader, value, dtype_name(type))
                                  : NULL;
    const bool good = scalar && add(set, name, scalar, false, tensor);
    Py_XDECREF(scalar);
    return good;
}

PyObject *new_array(const operands *set, weft_tensor *tensor, bool zeroed) {
    const framework *kind = set->kind;
    if (!kind)
        return new_ndarray(tensor, zeroed);
    PyObject *shape = shape_tuple(tensor), *dtype = dtype_string(tensor->type);
    PyObject *array = shape && dtype
                          ? PyObject_CallFunctionObjArgs(kind->allocate, set->leader, shape, dtype,
                                                         zeroed ? Py_True : Py_False, NULL)
                          : NULL;
    Py_XDECREF(shape);
    if (!array)
        return NULL;
    /* Not as an output, since immutable arrays may be written before anyone has seen them. */
    static const char name[] = "the new array";
    whereabouts where;
    PyObject *owner = kind->exchange || is_ndarray(array)
                          ? view(name, array, kind, false, tensor, &where)
                          : export_and_view(name, array, kind, Py_None, false, tensor, &where);
    if (!owner || !is_in_place(name, owner))
        Py_CLEAR(array);
    Py_XDECREF(owner);
    return array;
}

static void ignore_complaint(void *context, const char *kind, const char *message) {
    (void)context, (void)kind, (void)message;
}

/* Both are freed on return: the framework gives such memory only to later work on the stream. */
static void *borrow_by_exchange(void *lender, size_t bytes) {
    operands *set = lender;
    int64_t length = (int64_t)bytes;
    DLTensor prototype = {
        .device = set->place, .ndim = 1, .dtype = weft_type_to_dlpack(WEFT_U8), .shape = &length};
    versioned_tensor *lent;
    if (set->kind->exchange->allocate(&prototype, &lent, NULL, ignore_complaint) != 0)
        return NULL;
    set->workspace = lent;
    return (char *)lent->tensor.data + lent->tensor.byte_offset;
}

static void *borrow_an_array(void *lender, size_t bytes) {
    operands *set = lender;
    const PyGILState_STATE state = PyGILState_Ensure();
    weft_tensor memory = weft_vector(NULL, WEFT_U8, (int64_t)bytes);
    PyObject *array = new_array(set, &memory, false);
    if (array)
        set->owners[set->count++] = array;
    PyGILState_Release(state);
    return array ? memory.data : NULL;
}

bool place_call(operands *set, PyObject *threads, weft_options *options) {
    options->device = set->device->handle;
    options->stream = set->stream;
    if (allocates_on_gpu(set)) {
        options->borrow = set->kind->exchange ? borrow_by_exchange : borrow_an_array;
        options->lender = set;
    }
    return read_threads(threads, set->kind, options);
}

bool allocates_on_gpu(const operands *set) {
    return set->device != &the_cpu && set->kind->shares_stream &&
           !PyObject_TypeCheck(set->leader, held_type);
}

weft_status wait_if_needed(const operands *set, weft_status status) {
    if (status != WEFT_OK || !set->must_wait)
        return status;
    return weft_device_synchronize(set->device->handle, set->stream);
}
