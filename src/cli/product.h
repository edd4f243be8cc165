/* The product that a command works on, c = activation(alpha * a @ b + bias): its arrays on the
 * host, and the call that computes it on a device. Functions that return false have complained. */
#ifndef WEFT_CLI_PRODUCT_H
#define WEFT_CLI_PRODUCT_H

#include "arguments.h"

enum { SCALE_BLOCK = 128, OPERAND_COUNT = 7 };

/* Those that the product lacks have the type 0. */
typedef union operands {
    struct {
        weft_tensor a, b, bias, a_scales, b_scales, group_sizes, c;
    };
    weft_tensor all[OPERAND_COUNT];
} operands;

/* It points into itself, so it must stay where it was opened. */
typedef struct product {
    operands host, device;
    weft_op activation; /* its kind is 0 if there is none */
    double alpha;       /* 0 if there is none */
    weft_op ops[3];
    weft_scaling scaling;
    weft_groups groups;
    weft_pack_options packing; /* its size is 0 unless b is to be packed */
    size_t quantized_bytes;    /* of b once it is, or 0 */
    weft_options options;
    char explanation[WEFT_EXPLAIN_CAPACITY];
} product;

/* Opens the device and takes the options. The caller then sets the host's inputs, and alpha. */
bool product_open(product *p, const arguments *given);
/* Frees all the arrays too. Safe after a failed product_open. */
void product_close(product *p);

/* Gives the host's c its shape and type, but no data, and has the library judge the call and
 * explain it. A complaint about shapes uses these names. */
bool product_describe(product *p, weft_type out_type, const char *a_name, const char *b_name,
                      const char *bias_name);

/* Copies the inputs that have data to the device, and makes room for the output. */
bool product_upload(product *p);
/* Packs or quantises the uploaded b, or else imports `blocks` in its place. The host's b then holds
 * what quantised weights decode to. */
bool product_pack(product *p, const weft_quantized *blocks);
/* Starts the product on the device, this many times over, and waits for it. */
bool product_run(const product *p, int64_t times);
bool product_download(product *p);

/* The length of the explanation's first line, which names the kernel and its schedule. */
int product_kernel_length(const product *p);

#endif
