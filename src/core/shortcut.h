/* The way round validation and bidding for tiny products on the CPU, which take less time than
 * either. It handles only calls that are valid at a glance, and gives the bits of the long way, so
 * whatever it declines simply takes that. */
#ifndef WEFT_CORE_SHORTCUT_H
#define WEFT_CORE_SHORTCUT_H

#include "core/problem.h"

/* The CPU back end's: does the product and returns true, or touches nothing. It ignores `size`,
 * `flags` and imaginary parts, and takes only threading and `reproducible` from `options`, which
 * may be NULL. */
bool cpu_shortcut(const weft_gemm_call *product, const weft_options *options);

/* Likewise for a call with a complex type or a triangle. */
bool cpu_complex_or_triangle_shortcut(const weft_gemm_call *product, const weft_options *options);

/* cpu_shortcut in two steps, for plans: all that rests on a valid product's sizes and strides, and
 * then a run on new addresses. Either may decline. */
typedef struct prepared_shortcut {
    int64_t words[22]; /* the CPU back end's own */
} prepared_shortcut;

bool prepare_cpu_shortcut(const weft_gemm_call *product, const weft_options *options,
                          prepared_shortcut *prepared);
bool run_prepared_shortcut(const prepared_shortcut *prepared, void *a, void *b, void *c);

static inline bool options_allow_shortcut(const weft_options *options) {
    return !options ||
           (options->size == sizeof *options && !options->device && !options->kernel &&
            !options->scaling && !options->groups && !(options->op_count | options->reserved) &&
            options->threads >= 0 && (unsigned)options->precision <= LAST_PRECISION);
}

static inline bool is_plain_matrix(const weft_tensor *x, weft_type type) {
    return x && x->type == type && x->rank == 2 && !x->format && !x->offset;
}

/* In place, and only the fields that the shortcut reads: clearing the rest would show. */
static inline void describe_product(const weft_tensor *a, const weft_tensor *b,
                                    const weft_tensor *c, weft_gemm_call *product) {
    product->type = c->type;
    product->m = c->shape[0];
    product->n = c->shape[1];
    product->k = a->shape[1];
    product->a = (weft_gemm_matrix){a->data, a->stride[0], a->stride[1]};
    product->b = (weft_gemm_matrix){b->data, b->stride[0], b->stride[1]};
    product->c = (weft_gemm_matrix){c->data, c->stride[0], c->stride[1]};
    product->alpha[0] = 1;
    product->beta[0] = 0;
}

static inline bool tensor_shortcut(const weft_tensor *a, const weft_tensor *b, const weft_tensor *c,
                                   const weft_options *options) {
    if (!c || !is_plain_matrix(a, c->type) || !is_plain_matrix(b, c->type) ||
        !is_plain_matrix(c, c->type) || a->shape[0] != c->shape[0] || a->shape[1] != b->shape[0] ||
        b->shape[1] != c->shape[1])
        return false;
    weft_gemm_call product;
    describe_product(a, b, c, &product);
    return cpu_shortcut(&product, options);
}

#endif
