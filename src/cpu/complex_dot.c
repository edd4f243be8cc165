#include "cpu/complex_dot.h"

#include "core/macros.h"
#include "cpu/complex.h"

/* One element of either type. Even the baseline vectors hold it, and keep up with L2. */
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

INLINE pair load_pair(const bool wide, const char *from) {
    const float *narrow = (const float *)from;
    const double *parts = (const double *)from;
    return wide ? (pair){parts[0], parts[1]} : (pair){narrow[0], narrow[1]};
}

/* Sums (re re, im im) in `straight` and (re im, im re) in `crossed`. */
INLINE void add_terms(const bool wide, const char *x, const char *y, pair *straight,
                      pair *crossed) {
    const pair u = load_pair(wide, x), v = load_pair(wide, y);
    *straight += u * v;
    *crossed += u * (pair){v[1], v[0]};
}

INLINE pair sum_in_pairs(const bool wide, const problem *p, view x, view y, bool conjugate_x) {
    enum { CHAINS = 4 }; /* additions in flight */
    const int64_t x_step = x.column_stride * type_size(x.type);
    const int64_t y_step = y.row_stride * type_size(y.type);
    pair straight[CHAINS] = {0}, crossed[CHAINS] = {0};
    int64_t k = 0;
    for (; k + CHAINS <= p->k; k += CHAINS)
        for (int i = 0; i < CHAINS; i++)
            add_terms(wide, x.data + (k + i) * x_step, y.data + (k + i) * y_step, straight + i,
                      crossed + i);
    for (; k < p->k; k++)
        add_terms(wide, x.data + k * x_step, y.data + k * y_step, straight, crossed);
    for (int i = 1; i < CHAINS; i++) {
        straight[0] += straight[i];
        crossed[0] += crossed[i];
    }
    const double sign = conjugate_x ? -1 : 1;
    return (pair){straight[0][0] - sign * straight[0][1], crossed[0][0] + sign * crossed[0][1]};
}

/* With b conjugated, the sum is the conjugate of one without. */
INLINE void dot_product(const bool wide, const engine *e, const problem *p) {
    const view x = matrix_view(&p->a, &p->batch, 0), y = matrix_view(&p->b, &p->batch, 0);
    const bool conjugate_sum = p->complex_parts.conjugate_b;
    const bool conjugate_x = p->complex_parts.conjugate_a != conjugate_sum;
    double sum[2];
    float narrow[2];
    char *result = wide ? (char *)sum : (char *)narrow;
    if (e->routines->complex_inner && x.column_stride == 1 && y.row_stride == 1) {
        e->routines->complex_inner(x.data, y.data, p->k, conjugate_x, result);
    } else {
        const pair total = sum_in_pairs(wide, p, x, y, conjugate_x);
        for (int i = 0; i < 2; i++) {
            sum[i] = total[i];
            narrow[i] = wide ? 0 : (float)total[i];
        }
    }
    if (conjugate_sum && wide)
        sum[1] = -sum[1];
    else if (conjugate_sum)
        narrow[1] = -narrow[1];
    finish_complex(p, (region){.rows = 1, .columns = 2}, (view){result, p->accumulator, 2, 1});
}

void multiply_complex_dot(const engine *e, const problem *p) {
    if (p->c.type == WEFT_C128)
        dot_product(true, e, p);
    else
        dot_product(false, e, p);
}
