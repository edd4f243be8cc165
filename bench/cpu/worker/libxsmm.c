/* libxsmm 2: a kernel generated for the shape beforehand, then called directly. The declarations
 * mirror its ABI, so that the worker builds without its headers. */
#include "library.h"

#include <stdio.h>

enum { XSMM_F64 = 0, XSMM_F32 = 1 };
enum { XSMM_TRANSPOSE_A = 1, XSMM_BETA_ZERO = 4 };

typedef struct xsmm_shape {
    int m, n, k, lda, ldb, ldc;
    int a_type, b_type, c_type, sum_type;
} xsmm_shape;

typedef struct xsmm_arguments {
    void *state[4];
    void *a[6], *b[6], *c[6]; /* the matrix first; the other words serve other kinds of kernel */
} xsmm_arguments;

typedef void xsmm_kernel(const xsmm_arguments *arguments);

static xsmm_kernel *(*dispatch)(xsmm_shape shape, unsigned flags, unsigned prefetch);
static xsmm_kernel *kernel;

static void open_libxsmm(char version[NOTE_CAPACITY]) {
    void (*initialize)(void);
    const char *(*target)(void);
    library_require("libxsmm_init", &initialize);
    library_require("libxsmm_get_target_arch", &target);
    library_require("libxsmm_dispatch_gemm", &dispatch);
    initialize();
    snprintf(version, NOTE_CAPACITY, "libxsmm for %s", target());
}

/* libxsmm is column-major, where row-major a @ b is b @ a. */
static bool prepare(product *p, char note[NOTE_CAPACITY]) {
    const int m = (int)p->m, n = (int)p->n, k = (int)p->k, type = p->f64 ? XSMM_F64 : XSMM_F32;
    const xsmm_shape shape = {n, m, k, (int)product_b_pitch(p), k, n, type, type, type, type};
    kernel = dispatch(shape, XSMM_BETA_ZERO | (p->b_transposed ? XSMM_TRANSPOSE_A : 0), 0);
    snprintf(note, NOTE_CAPACITY, "%s", kernel ? "jit" : "it generates no kernel for this shape");
    return kernel != NULL;
}

static void multiply(const product *p, int64_t times) {
    const xsmm_arguments arguments = {.a = {p->b}, .b = {p->a}, .c = {p->c}};
    while (times--)
        kernel(&arguments);
}

const interface libxsmm_interface = {
    .name = "libxsmm", .open = open_libxsmm, .prepare = prepare, .multiply = multiply};
