#include "core/memo.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Few enough to search them all, which unlike a hashed place cannot make two shapes of one model
 * evict each other for ever. */
enum { ENTRIES = 64 };

typedef struct entry {
    signature key;
    offer chosen;
} entry;

struct memo {
    atomic_bool in_use;
    int32_t oldest;
    uint64_t hashes[ENTRIES];
    entry entries[ENTRIES];
};

memo *create_memo(void) {
    return calloc(1, sizeof(memo));
}

static void sign(signature *s, const int64_t *words, int32_t count) {
    for (int32_t i = 0; i < count; i++, s->length++)
        if (s->length < SIGNATURE_WORDS)
            s->words[s->length] = words[i];
}

#define SIGN(s, ...)                                                                               \
    sign(s, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static void sign_operand(signature *s, const problem *p, const operand *x) {
    SIGN(s, x->type);
    if (!x->type) /* absent zero points */
        return;
    SIGN(s, x->row_stride, x->column_stride);
    sign(s, x->batch_stride, p->batch.rank);
}

static void sign_format(signature *s, const weft_format *format) {
    const quantization *q = &format->quantization;
    SIGN(s, format->k, format->matrix_elements, q->scheme, q->bits, q->scale_type, q->reordered,
         q->group, q->depth);
}

void sign_problem(const problem *p, signature *s) {
    s->length = 0;
    SIGN(s, p->m, p->n, p->k, p->batch.rank, p->batch.count, p->accumulator, p->alpha == 1,
         p->beta == 0, p->step_count, p->scaling.kind, p->is_grouped, p->b_format != NULL,
         p->triangle, p->reproducible, p->allow_atomics, p->precision);
    sign(s, p->batch.size, p->batch.rank);
    sign_operand(s, p, &p->a);
    sign_operand(s, p, &p->b);
    sign_operand(s, p, &p->c);
    if (p->b_format)
        sign_format(s, p->b_format);
    if (p->scaling.kind != UNSCALED) {
        sign_operand(s, p, &p->scaling.a);
        sign_operand(s, p, &p->scaling.b);
    }
    if (p->is_grouped)
        SIGN(s, p->groups.gathers, p->groups.scatters, p->groups.a_height, p->groups.c_height);
    for (const epilogue_step *step = p->steps; step < p->steps + p->step_count; step++) {
        SIGN(s, step->kind, step->activation);
        if (step_has_tensor(step->kind))
            sign_operand(s, p, &step->tensor);
    }
}

static uint64_t hash_of(const signature *key) {
    uint64_t hash = 0;
    for (int32_t i = 0; i < key->length; i++)
        hash = hash * 1000003 + (uint64_t)key->words[i];
    return hash;
}

static bool enter(memo *known, const signature *key) {
    return key->length <= SIGNATURE_WORDS &&
           !atomic_exchange_explicit(&known->in_use, true, memory_order_acquire);
}

static void leave(memo *known) {
    atomic_store_explicit(&known->in_use, false, memory_order_release);
}

bool recall_offer(memo *known, const signature *key, offer *chosen) {
    if (!enter(known, key))
        return false;
    const uint64_t hash = hash_of(key);
    bool found = false;
    for (int32_t i = 0; i < ENTRIES && !found; i++) {
        const entry *old = &known->entries[i];
        found = known->hashes[i] == hash && old->key.length == key->length &&
                memcmp(old->key.words, key->words, (size_t)key->length * sizeof *key->words) == 0;
        if (found)
            *chosen = old->chosen;
    }
    leave(known);
    return found;
}

void remember_offer(memo *known, const signature *key, const offer *chosen) {
    if (!enter(known, key))
        return;
    known->hashes[known->oldest] = hash_of(key);
    known->entries[known->oldest] = (entry){*key, *chosen};
    known->oldest = (known->oldest + 1) % ENTRIES;
    leave(known);
}
