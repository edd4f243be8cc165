#include "options.h"

static int32_t thread_limit; /* 0: none */

typedef struct lent_tasks {
    void (*task)(void *, int32_t);
    void *argument;
} lent_tasks;

static void run_range(int64_t begin, int64_t end, void *context) {
    const lent_tasks *tasks = context;
    for (int64_t i = begin; i < end; i++)
        tasks->task(tasks->argument, (int32_t)i);
}

static void run_on_framework(void *pool, int32_t count, void (*task)(void *, int32_t),
                             void *argument) {
    const framework *kind = pool;
    kind->parallel_for(0, count, 1, run_range, &(lent_tasks){task, argument});
}

static bool read_count(PyObject *object, int32_t *count) {
    const Py_ssize_t value = PyNumber_AsSsize_t(object, NULL);
    if (value == -1 && PyErr_Occurred())
        return false;
    *count = value < INT32_MAX ? (int32_t)value : INT32_MAX;
    return value > 0 || RAISE(ValueError, "threads is %R: it must be 1 or more", object);
}

bool read_threads(PyObject *count, const framework *kind, weft_options *options) {
    options->threads = thread_limit;
    if (is_given(count) && !read_count(count, &options->threads))
        return false;
    uint32_t available;
    if (kind && kind->parallel_for && kind->count_threads(&available) == 0) {
        if (options->threads == 0 || (uint32_t)options->threads > available)
            options->threads = (int32_t)available;
        options->parallel_for = run_on_framework;
        options->pool = (void *)kind;
    }
    return true;
}

bool read_precision(PyObject *name, weft_options *options) {
    static const char *const names[] = {[WEFT_PRECISION_FULL] = "full",
                                        [WEFT_PRECISION_TF32] = "tf32",
                                        [WEFT_PRECISION_SPLIT] = "split",
                                        [WEFT_PRECISION_INT8] = "int8",
                                        [WEFT_PRECISION_FAST_FP8] = "fast_fp8"};
    int32_t index = WEFT_PRECISION_FULL;
    if (is_given(name) && !read_choice("precision", name, names, COUNT_OF(names), &index))
        return false;
    options->precision = (weft_precision)index;
    return true;
}

bool read_flag(PyObject *object, int32_t *flag) {
    *flag = object ? PyObject_IsTrue(object) : 0;
    return *flag >= 0;
}

bool read_number(const char *name, PyObject *object, double *value) {
    if (!object)
        return true;
    *value = PyFloat_AsDouble(object);
    if (*value != -1 || !PyErr_Occurred())
        return true;
    PyErr_Clear();
    return RAISE(TypeError, "%s is %R, which is not a real number", name, object);
}

static PyObject *set_num_threads(PyObject *Py_UNUSED(module), PyObject *count) {
    int32_t limit = 0;
    if (count != Py_None && !read_count(count, &limit))
        return NULL;
    thread_limit = limit;
    return Py_NewRef(Py_None);
}

static PyObject *get_num_threads(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(thread_limit ? thread_limit : weft_default_threads());
}

PyMethodDef thread_functions[] = {
    {"set_num_threads", set_num_threads, METH_O,
     "set_num_threads($module, count, /)\n--\n\n"
     "Limits the CPU threads of calls that name no count. None restores the default."},
    {"get_num_threads", get_num_threads, METH_NOARGS,
     "get_num_threads($module, /)\n--\n\nThe most CPU threads that a call uses by default."},
    {0}};
