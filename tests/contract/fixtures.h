/* What the contract tests share. */
#ifndef WEFT_TESTS_FIXTURES_H
#define WEFT_TESTS_FIXTURES_H

#include <stdatomic.h>
#include <weft/weft.h>

#include "support/harness.h"

/* Contiguous a and b of ones, so that every output should be K, and c filled with UNTOUCHED. */
typedef struct product {
    weft_tensor a, b, c;
    weft_options options;
} product;

enum { UNTOUCHED = -7 };

product product_create(weft_type type, int64_t m, int64_t n, int64_t k);
/* Large enough that several threads pay. */
product product_for_threads(void);
weft_status product_run(const product *p);
void product_free(product *p);

/* For contiguous tensors. */
void set_all(const weft_tensor *x, double value);
bool all_equal(const weft_tensor *x, double value);

/* Runs the product afresh and checks every output. */
#define CHECK_PRODUCT(p) check_product(__FILE__, __LINE__, p)
void check_product(const char *file, int line, const product *p);

#define CHECK_OK(call) ((call) == WEFT_OK ? (void)0 : FAIL("%s: %s", #call, weft_last_error()))

/* The call returns `status`, and its sentence contains each of the texts that follow. */
#define CHECK_ERROR(call, status, ...)                                                             \
    check_error(__FILE__, __LINE__, call, status, (const char *const[]){__VA_ARGS__, NULL})
void check_error(const char *file, int line, weft_status actual, weft_status expected,
                 const char *const *texts);

/* After `change` to the product `p` that the file's `valid` returns, it is refused with these words
 * and leaves the file's `c_data` as it was. */
#define CHECK_SPOILED(change, ...)                                                                 \
    do {                                                                                           \
        product p = valid();                                                                       \
        const weft_tensor all_of_c = weft_vector(c_data, WEFT_F32, COUNT_OF(c_data));              \
        (change);                                                                                  \
        CHECK_ERROR(product_run(&p), WEFT_INVALID, __VA_ARGS__);                                   \
        CHECK(all_equal(&all_of_c, UNTOUCHED));                                                    \
    } while (0)

/* Returns when the function has. A `stack_size` of 0 is the default one. */
void run_on_thread(void *(*function)(void *), void *argument, size_t stack_size);

/* A host's pool that runs the tasks backwards on the calling thread, and counts them in the int32_t
 * that `pool` points to. Tasks that waited for each other would hang in it. */
void run_backwards(void *pool, int32_t count, void (*task)(void *, int32_t), void *argument);

/* The linker routes the program's requests for memory and threads through these. */
typedef struct supply {
    atomic_int requests;
    atomic_int first_refused, end_refused; /* the requests in this range fail */
} supply;

extern supply memory_supply, thread_supply;
/* Allocated and not yet freed. */
extern atomic_int live_blocks;

/* Restarts the count of requests. */
void refuse_requests(supply *s, int first, int end);

#endif
