#include "call.h"
#include "ndarray.h"
#include "products.h"

static const char plan_capsule[] = "weft.plan";

/* About a microsecond's work. Giving up the GIL for less gains others nothing, and can cost this
 * thread a whole switching interval. */
static const double brief_multiplications = 16384;

static bool is_brief(const call *x) {
    double count = x->a->rank ? (double)x->a->shape[x->a->rank - 1] + 1 : 1;
    for (int32_t axis = 0; axis < x->c->rank; axis++)
        count *= (double)x->c->shape[axis];
    return x->set.device == &the_cpu && count <= brief_multiplications;
}

static weft_status start(const call *x, const weft_plan *plan) {
    const weft_options *options = &x->options;
    if (!plan)
        return weft_matmul(x->a, x->b, x->c, options);
    const weft_run run = {.size = sizeof run,
                          .ops = options->ops,
                          .stream = options->stream,
                          .workspace = options->workspace,
                          .workspace_size = options->workspace_size,
                          .scaling = options->scaling,
                          .groups = options->groups};
    return weft_plan_run(plan, x->a, x->b, x->c, &run);
}

static PyObject *multiply(call *x, const weft_plan *plan) {
    const bool is_fresh = x->c == &x->fresh;
    /* Groups may leave rows untouched. */
    PyObject *result = !is_fresh       ? Py_NewRef(x->given.out)
                       : x->shapes_fit ? new_array(&x->set, &x->fresh, x->options.groups != NULL)
                                       : Py_NewRef(Py_None);
    if (!result)
        return NULL;
    weft_status status;
    if (is_brief(x))
        status = start(x, plan);
    else
        WITHOUT_GIL(status = wait_if_needed(&x->set, start(x, plan)));
    if (!call_succeeded(x, status)) {
        Py_DECREF(result);
        return NULL;
    }
    return is_fresh && x->c->rank == 0 && is_ndarray(result) ? ndarray_result(result) : result;
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,
                        PyObject *names) {
    call x;
    PyObject *result = read_call(values, count, names, false, &x) ? multiply(&x, NULL) : NULL;
    release_operands(&x.set);
    return result;
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,
                         PyObject *names) {
    call x;
    char text[WEFT_EXPLAIN_CAPACITY];
    const bool good =
        read_call(values, count, names, false, &x) &&
        call_succeeded(&x, weft_explain(x.a, x.b, x.c, &x.options, text, sizeof text));
    release_operands(&x.set);
    return good ? PyUnicode_FromString(text) : NULL;
}

typedef struct bound_plan {
    weft_plan *plan;
    const device *device;
    int32_t op_count;
    bool has_scaling, has_groups;
} bound_plan;

static void free_plan(bound_plan *bound) {
    weft_plan_free(bound->plan);
    free(bound);
}

static void destroy_plan_capsule(PyObject *capsule) {
    free_plan(PyCapsule_GetPointer(capsule, plan_capsule));
}

static PyObject *bind_plan(call *x) {
    bound_plan *bound = malloc(sizeof *bound);
    if (!bound)
        return PyErr_NoMemory();
    *bound = (bound_plan){.device = x->set.device,
                          .op_count = x->chain.count,
                          .has_scaling = x->options.scaling != NULL,
                          .has_groups = x->options.groups != NULL};
    /* Each run brings its own stream, and the lender would not outlive this call. */
    x->options.stream = NULL;
    x->options.borrow = NULL;
    PyObject *capsule =
        call_succeeded(x, weft_plan_create(x->a, x->b, x->c, &x->options, &bound->plan))
            ? PyCapsule_New(bound, plan_capsule, destroy_plan_capsule)
            : NULL;
    if (capsule)
        return Py_BuildValue("Nn", capsule, (Py_ssize_t)weft_plan_workspace_size(bound->plan));
    free_plan(bound);
    return NULL;
}

/* Returns a plan and the size of its workspace. */
static PyObject *create_plan(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,
                             PyObject *names) {
    call x;
    PyObject *result = read_call(values, count, names, true, &x) ? bind_plan(&x) : NULL;
    release_operands(&x.set);
    return result;
}

static bool fits_plan(const call *x, const bound_plan *bound) {
    if (x->set.device != bound->device)
        return RAISE(ValueError, "a is on %s but the plan is for %s", x->set.device->name,
                     bound->device->name);
    /* Without its own, a run would use the plan's tensors, whose arrays may be gone. */
    if (bound->has_scaling && !x->options.scaling)
        return RAISE(ValueError, "the plan has zero points or block scales, but this run has none");
    if (bound->has_groups && !x->options.groups)
        return RAISE(ValueError, "the plan has group_sizes, but this run has none");
    return x->chain.count == bound->op_count ||
           RAISE(ValueError, "the keywords make %d ops, but the plan's made %d", x->chain.count,
                 bound->op_count);
}

static bool read_workspace(PyObject *array, call *x) {
    const weft_tensor *bytes;
    if (!is_given(array))
        return true;
    if (!add_output(&x->set, "workspace", array, &bytes))
        return false;
    if (bytes->type != WEFT_U8 || bytes->rank != 1 ||
        (bytes->shape[0] > 1 && bytes->stride[0] != 1))
        return RAISE(ValueError, "workspace must be a contiguous vector of uint8");
    x->options.workspace = bytes->data;
    x->options.workspace_size = (size_t)bytes->shape[0];
    return true;
}

/* Takes a plan and a workspace or None, and then what matmul takes. */
static PyObject *run_plan(PyObject *Py_UNUSED(module), PyObject *const *values, Py_ssize_t count,
                          PyObject *names) {
    const bound_plan *bound = count >= 2 ? PyCapsule_GetPointer(values[0], plan_capsule) : NULL;
    if (!bound)
        return PyErr_Format(PyExc_TypeError, "run_plan needs a plan and a workspace");
    call x;
    const bool good = read_call(values + 2, count - 2, names, true, &x) && fits_plan(&x, bound) &&
                      read_workspace(values[1], &x);
    PyObject *result = NULL;
    if (good && !leads_with_zero(&x.chain))
        result = multiply(&x, bound->plan);
    else if (good && add_alpha(&x)) /* one op more than the plan has */
        result = multiply(&x, NULL);
    release_operands(&x.set);
    return result;
}

#define VECTORCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS

PyMethodDef matmul_functions[] = {
    {"matmul", VECTORCALL(matmul),
     "matmul($module, /, a, b, *, out=None, out_dtype=None, alpha=1, beta=0, bias=None, "
     "activation=None, residual=None, reproducible=False, ops=None, a_scale=None, b_scale=None, "
     "a_zero_points=None, b_zero_points=None, a_block_scales=None, b_block_scales=None, "
     "group_sizes=None, a_rows=None, out_rows=None, precision='full', threads=None, kernel=None, "
     "allow_atomics=False)\n--\n\n"
     "Computes activation(alpha * a @ b + beta * out + bias) + residual in one pass.\n\n"
     "Shapes and broadcasting are those of numpy.matmul. The result is `out`, or a new array of\n"
     "a's kind on a's device. b may come from weft.pack or weft.quantize. The activation is\n"
     "relu, gelu, gelu_tanh, silu, sigmoid or tanh, or swiglu or geglu, which halve the columns."},
    {"explain", VECTORCALL(explain),
     "explain($module, /, a, b, **keywords)\n--\n\n"
     "Says which kernel matmul would choose, and why each other one lost or refused."},
    {"create_plan", VECTORCALL(create_plan), NULL},
    {"run_plan", VECTORCALL(run_plan), NULL},
    {0}};
