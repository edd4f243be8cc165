#include "fixtures.h"

#include <pthread.h>
#include <stdlib.h>

#include "support/number.h"

static int64_t element_count(const weft_tensor *x) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis];
    return count;
}

void set_all(const weft_tensor *x, double value) {
    for (int64_t i = element_count(x) - 1; i >= 0; i--)
        store_element(x->type, x->data, i, value);
}

bool all_equal(const weft_tensor *x, double value) {
    for (int64_t i = element_count(x) - 1; i >= 0; i--)
        if (load_element(x->type, x->data, i) != value)
            return false;
    return true;
}

static weft_tensor filled_matrix(weft_type type, int64_t rows, int64_t columns, double value) {
    void *data = malloc((size_t)(rows * columns) * element_size(type));
    CHECK(data);
    const weft_tensor x = weft_matrix(data, type, rows, columns);
    set_all(&x, value);
    return x;
}

product product_create(weft_type type, int64_t m, int64_t n, int64_t k) {
    return (product){filled_matrix(type, m, k, 1),
                     filled_matrix(type, k, n, 1),
                     filled_matrix(type, m, n, UNTOUCHED),
                     {.size = sizeof(weft_options)}};
}

product product_for_threads(void) {
    return product_create(WEFT_F32, 256, 256, 256);
}

weft_status product_run(const product *p) {
    return weft_matmul(&p->a, &p->b, &p->c, &p->options);
}

void product_free(product *p) {
    free(p->a.data);
    free(p->b.data);
    free(p->c.data);
}

void check_product(const char *file, int line, const product *p) {
    set_all(&p->c, UNTOUCHED);
    if (product_run(p))
        fail_test(file, line, "%s", weft_last_error());
    if (!all_equal(&p->c, (double)p->a.shape[1]))
        fail_test(file, line, "the product is wrong");
}

void check_error(const char *file, int line, weft_status actual, weft_status expected,
                 const char *const *texts) {
    if (actual != expected)
        fail_test(file, line, "status %d, not %d (%s)", (int)actual, (int)expected,
                  actual ? weft_last_error() : "no error");
    for (; *texts; texts++)
        if (!strstr(weft_last_error(), *texts))
            fail_test(file, line, "\"%s\" does not say \"%s\"", weft_last_error(), *texts);
}

void run_backwards(void *pool, int32_t count, void (*task)(void *, int32_t), void *argument) {
    *(int32_t *)pool += count;
    while (count > 0)
        task(argument, --count);
}

void run_on_thread(void *(*function)(void *), void *argument, size_t stack_size) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (stack_size)
        CHECK_EQUAL(pthread_attr_setstacksize(&attributes, stack_size), 0);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* a large frame must not leap over it */
    CHECK_EQUAL(pthread_create(&thread, &attributes, function, argument), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
