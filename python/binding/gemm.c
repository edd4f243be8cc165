#include "operands.h"
#include "options.h"
#include "products.h"
#include "types.h"

static bool read_complex(PyObject *number, double parts[2]) {
    parts[0] = PyComplex_RealAsDouble(number);
    parts[1] = PyComplex_ImagAsDouble(number);
    return !PyErr_Occurred();
}

static bool check_matrices(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                           const weft_gemm_call *product) {
    if (a->type != b->type || a->type != c->type)
        return RAISE(TypeError, "gemm: a is %s, b is %s and out is %s: they must be alike",
                     dtype_name(a->type), dtype_name(b->type), dtype_name(c->type));
    if (a->type != WEFT_C64 && a->type != WEFT_C128 &&
        (product->alpha[1] != 0 || product->beta[1] != 0))
        return RAISE(TypeError, "gemm: alpha or beta is complex, but out is %s",
                     dtype_name(c->type));
    if (a->rank != 2 || b->rank != 2 || c->rank != 2 || a->format || b->format || c->format)
        return RAISE(ValueError, "gemm: a, b and out must be plain matrices");
    if (a->shape[1] == b->shape[0] && c->shape[0] == a->shape[0] && c->shape[1] == b->shape[1])
        return true;
    return RAISE(ValueError, "gemm: a is %ldx%ld, b is %ldx%ld and out is %ldx%ld: they do not fit",
                 a->shape[0], a->shape[1], b->shape[0], b->shape[1], c->shape[0], c->shape[1]);
}

static weft_gemm_matrix matrix_of(const weft_tensor *x) {
    return (weft_gemm_matrix){x->data, x->stride[0], x->stride[1]};
}

static PyObject *run_gemm(PyObject *arguments, operands *set) {
    PyObject *arrays[3], *alpha, *beta, *threads, *precision, *kernel;
    const weft_tensor *a, *b, *c;
    weft_gemm_call product = {.size = sizeof product};
    weft_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "OOOOOIpOOO", &arrays[0], &arrays[1], &arrays[2], &alpha,
                          &beta, &product.flags, &options.reproducible, &threads, &precision,
                          &kernel) ||
        !read_precision(precision, &options) || !read_text("kernel", kernel, &options.kernel) ||
        !read_complex(alpha, product.alpha) || !read_complex(beta, product.beta) ||
        !add_input(set, "a", arrays[0], &a) || !add_input(set, "b", arrays[1], &b) ||
        !add_output(set, "out", arrays[2], &c) || !check_matrices(a, b, c, &product) ||
        !place_call(set, threads, &options))
        return NULL;
    product.type = c->type;
    product.m = c->shape[0];
    product.n = c->shape[1];
    product.k = a->shape[1];
    product.a = matrix_of(a);
    product.b = matrix_of(b);
    product.c = matrix_of(c);
    weft_status status;
    WITHOUT_GIL(status = wait_if_needed(set, weft_gemm(&product, &options)));
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *gemm(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_operands(run_gemm, arguments);
}

PyMethodDef gemm_functions[] = {{"gemm", gemm, METH_VARARGS, NULL}, {0}};
