/* The library under test, and the ways of calling one. A worker opens one library and holds one
 * product at a time, so each interface keeps its state in its own file. */
#ifndef WEFT_BENCH_LIBRARY_H
#define WEFT_BENCH_LIBRARY_H

#include "product.h"

#include <stddef.h>

enum { NOTE_CAPACITY = 256 };

typedef struct interface {
    const char *name;
    /* Finds the entry points and writes the library's version. */
    void (*open)(char version[NOTE_CAPACITY]);
    /* Does what a user would do once for a shape. Writes the kernel's name if it is known, or
     * returns false and writes why the library cannot run the product. With quantised weights, it
     * replaces b by what they decode to. */
    bool (*prepare)(product *p, char note[NOTE_CAPACITY]);
    /* The loop is in here so that the smallest products pay for no call but the library's. */
    void (*multiply)(const product *p, int64_t times);
    void (*release)(void);                        /* undoes a successful prepare; may be NULL */
    double (*measure_peak)(const product *typed); /* operations a second; may be NULL */
    bool takes_narrow_inputs;
} interface;

extern const interface blas_interface, ggml_interface, libxsmm_interface, onednn_gemm_interface,
    onednn_matmul_interface, weft_interface;

/* `options` is a NULL-terminated list of "name" and "name=value". */
void library_open(const char *path, char **options);
/* The option's value, "" if it has none, or NULL if it was not given. */
const char *library_option(const char *name);

/* Sets the function pointer at `function` to the symbol, if the library has it. */
bool library_find(const char *symbol, void *function);
void library_require(const char *symbol, void *function);

/* Tells the driver and exits. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
