/* The product that a worker times: random operands, and the right values of a sample of outputs. */
#ifndef WEFT_BENCH_PRODUCT_H
#define WEFT_BENCH_PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

enum { SAMPLE_COUNT = 64, MOST_COPIES = 1024 };

/* gemv has M = 1, and dot also N = 1. For syrk, a is b's transpose and c an upper triangle. LU and
 * QR leave the factors of a square b in c. */
typedef enum routine { GEMM, GEMV, SYRK, DOT, LU, QR, ROUTINES } routine;

/* Inputs narrower than f32. The 16-bit ones give an output of their own type, and integers one of
 * s32, with an s8 b. U7 is a u8 a below 128, which keeps x86's saturating byte products exact. */
typedef enum input_type { WIDE, F16, BF16, S8, U8, U7, INPUT_TYPES } input_type;

typedef struct sample {
    int64_t index; /* into c, where each part of a complex number counts */
    double value, tolerance;
} sample;

/* c = a @ b, or gelu(a @ b + bias), all row-major and dense. */
typedef struct product {
    int64_t m, n, k;
    routine routine;
    bool f64, is_complex;
    input_type inputs;
    bool b_transposed; /* b is stored as N rows of K */
    bool bias_gelu;
    bool huge_pages;
    int64_t rotated_bytes; /* of copies of packed weights, taken in turn so that none is cached */
    void *a, *b, *c, *bias;
    sample samples[SAMPLE_COUNT];
} product;

/* Given the sizes and flags, makes the rest. Every worker gets the same operands. */
bool product_create(product *p);
void product_free(product *p);

/* For when b has been overwritten with quantised weights' values. It also puts a on a grid that 8
 * bits hold exactly, so that libraries which quantise it can be checked as closely as any. */
void product_take_decoded_weights(product *p);
/* How many copies of weights of this size to take in turn. */
int64_t product_copies(const product *p, int64_t bytes);

/* Sets the sampled outputs to NaN, so that an earlier result cannot pass for the next. */
void product_spoil(const product *p);
/* These return what is wrong with c, or NULL. */
const char *product_check_samples(const product *p);
const char *product_check_all_written(const product *p);

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state;
}

static inline const char *routine_name(routine which) {
    static const char *const names[ROUTINES] = {"gemm", "gemv", "syrk", "dot", "lu", "qr"};
    return names[which];
}

static inline const char *input_type_name(input_type which) {
    static const char *const names[INPUT_TYPES] = {"", "f16", "bf16", "s8", "u8", "u7"};
    return names[which];
}

static inline bool has_integers(const product *p) {
    return p->inputs >= S8;
}

static inline bool is_real_gemm(const product *p) {
    return p->routine == GEMM && !p->is_complex;
}

static inline bool is_factorisation(const product *p) {
    return p->routine == LU || p->routine == QR;
}

static inline int64_t product_b_pitch(const product *p) {
    return p->b_transposed ? p->k : p->n;
}

#endif
