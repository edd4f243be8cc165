#include "core/signature.h"

#include "core/backend.h"

/* Each of these appends words, and returns the new end. */

static inline int64_t *sign(int64_t *end, const int64_t *words, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        end[i] = words[i];
    return end + count;
}

#define SIGN(end, ...)                                                                             \
    sign(end, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static inline int64_t *sign_operand(int64_t *end, const operand *x, int32_t batch_rank) {
    return sign(SIGN(end, x->type, x->row_stride, x->column_stride), x->batch_stride, batch_rank);
}

static int64_t *sign_format(int64_t *end, const weft_format *format) {
    const quantization *q = &format->quantization;
    return SIGN(end, format->k, format->matrix_elements, q->scheme, q->bits, q->scale_type,
                q->reordered, q->group, q->depth);
}

/* Mind SIGNATURE_WORDS when adding to it. */
void sign_problem(const problem *p, signature *s) {
    const int32_t rank = p->batch.rank;
    int64_t *end =
        SIGN(s->words, p->m, p->n, p->k, rank, p->accumulator, p->alpha == 1, p->beta == 0,
             p->step_count, p->scaling.kind, p->is_grouped, p->b_format != NULL, p->triangle,
             p->reproducible, p->allow_atomics, p->precision);
    end = sign(end, p->batch.size, rank);
    end = sign_operand(end, &p->a, rank);
    end = sign_operand(end, &p->b, rank);
    end = sign_operand(end, &p->c, rank);
    if (p->b_format)
        end = sign_format(end, p->b_format);
    if (p->scaling.kind != UNSCALED) {
        end = sign_operand(end, &p->scaling.a, rank);
        end = sign_operand(end, &p->scaling.b, rank);
    }
    if (p->is_grouped)
        end = SIGN(end, p->groups.gathers, p->groups.scatters, p->groups.a_height,
                   p->groups.c_height);
    for (const epilogue_step *step = p->steps; step < p->steps + p->step_count; step++) {
        end = SIGN(end, step->kind, step->activation);
        if (step_has_tensor(step->kind))
            end = sign_operand(end, &step->tensor, rank);
    }
    s->length = end - s->words;
}
