#include "product.h"

#include "array.h"
#include "message.h"

bool product_open(product *p, const arguments *given) {
    *p = (product){.activation = given->activation};
    p->options = (weft_options){.size = sizeof p->options,
                                .ops = p->ops,
                                .reproducible = given->reproducible,
                                .precision = given->precision,
                                .threads = (int32_t)given->threads,
                                .kernel = given->kernel};
    if (!succeeded(weft_device_open(given->device ? given->device : "cpu", &p->options.device)))
        return false;
    if (given->packed)
        p->packing = (weft_pack_options){.size = sizeof p->packing,
                                         .device = p->options.device,
                                         .gated = p->activation.kind == WEFT_OP_GATE,
                                         .threads = p->options.threads,
                                         .encoding = given->weights <= WEFT_ENCODING_MXFP4
                                                         ? given->weights
                                                         : 0, /* the rest are imported */
                                         .zero_points = given->zero_points,
                                         .group = given->group};
    return true;
}

static void free_operand(const product *p, weft_tensor *host, weft_tensor *device) {
    array_free(host);
    if (device->format)
        weft_pack_free(device);
    else
        weft_device_free(p->options.device, device->data);
}

void product_close(product *p) {
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        free_operand(p, &p->host.all[i], &p->device.all[i]);
    weft_device_close(p->options.device);
}

/* Counts axes from the last, which is 1. An array is 1 long on those that it lacks. */
static int64_t size_from_right(const weft_tensor *array, int32_t position) {
    return position <= array->rank ? array->shape[array->rank - position] : 1;
}

/* The shape of a @ b if they can be multiplied, which is for the library to say. */
static weft_tensor describe_sums(const weft_tensor *a, const weft_tensor *b, weft_type type) {
    int64_t shape[WEFT_MAX_RANK];
    int32_t rank = 0;
    for (int32_t position = a->rank > b->rank ? a->rank : b->rank; position > 2; position--) {
        const int64_t of_a = size_from_right(a, position);
        shape[rank++] = of_a == 1 ? size_from_right(b, position) : of_a;
    }
    if (a->rank > 1)
        shape[rank++] = size_from_right(a, 2);
    if (b->rank > 1)
        shape[rank++] = size_from_right(b, 1);
    return weft_array(NULL, type, rank, shape);
}

static bool broadcasts_to(const weft_tensor *array, const weft_tensor *whole) {
    for (int32_t position = 1; position <= array->rank; position++) {
        const int64_t size = size_from_right(array, position);
        if (position > whole->rank || (size != 1 && size != size_from_right(whole, position)))
            return false;
    }
    return true;
}

static void complete_options(product *p) {
    weft_options *options = &p->options;
    if (p->alpha != 0)
        p->ops[options->op_count++] = weft_scale(p->alpha);
    if (p->host.bias.type)
        p->ops[options->op_count++] = weft_add(&p->device.bias);
    if (p->activation.kind)
        p->ops[options->op_count++] = p->activation;
    p->scaling = (weft_scaling){.size = sizeof p->scaling,
                                .a_block_scales = &p->device.a_scales,
                                .b_block_scales = &p->device.b_scales};
    p->groups = (weft_groups){.size = sizeof p->groups, .sizes = &p->device.group_sizes};
    options->scaling = p->host.a_scales.type ? &p->scaling : NULL;
    options->groups = p->host.group_sizes.type ? &p->groups : NULL;
}

static weft_status explain(product *p, const weft_options *options) {
    return weft_explain(&p->device.a, &p->device.b, &p->device.c, options, p->explanation,
                        sizeof p->explanation);
}

static bool has_kernel(const product *p, const char *prefix) {
    for (int32_t i = 0; i < weft_kernel_count(p->options.device); i++)
        if (strncmp(weft_kernel_name(p->options.device, i), prefix, strlen(prefix)) == 0)
            return true;
    return COMPLAIN("the device has no kernel named '%s': 'weft info' lists them", prefix);
}

bool product_describe(product *p, weft_type out_type, const char *a_name, const char *b_name,
                      const char *bias_name) {
    operands *host = &p->host;
    const weft_tensor sums = host->group_sizes.type
                                 ? weft_matrix(NULL, out_type, host->a.shape[0], host->b.shape[2])
                                 : describe_sums(&host->a, &host->b, out_type);
    weft_tensor c = sums;
    if (p->activation.kind == WEFT_OP_GATE && host->b.rank > 1)
        c.shape[c.rank - 1] /= 2;
    host->c = weft_array(NULL, out_type, c.rank, c.shape);
    p->device = *host;
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        p->device.all[i].data = NULL;
    complete_options(p);
    if (!shape_is_addressable(sums.rank, sums.shape))
        return COMPLAIN("the product of %s and %s would be %s, which no memory holds", a_name,
                        b_name, array_shape(&sums).text);

    /* First without the bias, so that each fault is laid at the right file's door. */
    const weft_options unbiased = {.size = sizeof unbiased,
                                   .ops = &p->activation,
                                   .op_count = p->activation.kind ? 1 : 0,
                                   .device = p->options.device,
                                   .groups = p->options.groups};
    if (explain(p, &unbiased) != WEFT_OK)
        return COMPLAIN("cannot multiply %s by %s: %s", a_name, b_name, library_error());
    if (!broadcasts_to(&host->bias, &sums))
        return COMPLAIN("%s: its shape, %s, does not broadcast to the product's, %s", bias_name,
                        array_shape(&host->bias).text, array_shape(&sums).text);
    /* A kernel may take only packed weights, so those are explained once they are. */
    return (!p->options.kernel || has_kernel(p, p->options.kernel)) &&
           (p->packing.size || succeeded(explain(p, &p->options)));
}

static bool reserve(const product *p, weft_tensor *tensor) {
    return tensor->data ||
           succeeded(weft_device_alloc(p->options.device, array_bytes(tensor), &tensor->data));
}

static bool upload(const product *p, const weft_tensor *host, weft_tensor *device) {
    return reserve(p, device) && succeeded(weft_device_upload(p->options.device, device->data,
                                                              host->data, array_bytes(host), NULL));
}

bool product_upload(product *p) {
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        if (p->host.all[i].data && !upload(p, &p->host.all[i], &p->device.all[i]))
            return false;
    return reserve(p, &p->device.c);
}

static bool decode_weights(product *p) {
    weft_tensor *b = &p->host.b;
    array_free(b);
    b->type = p->device.b.type;
    return array_allocate(b, "B, decoded") && succeeded(weft_unpack(&p->device.b, b, &p->packing));
}

bool product_pack(product *p, const weft_quantized *blocks) {
    const weft_pack_options *options = &p->packing;
    weft_tensor packed, *b = &p->device.b;
    if (!succeeded(blocks ? weft_import(blocks, options, &packed) : weft_pack(b, options, &packed)))
        return false;
    bool ok = succeeded(weft_device_synchronize(options->device, NULL));
    if (ok && (blocks || options->encoding))
        ok = succeeded(blocks ? weft_import_size(blocks, options, &p->quantized_bytes)
                              : weft_pack_size(b, options, &p->quantized_bytes));
    weft_device_free(options->device, b->data);
    *b = packed;
    return ok && succeeded(explain(p, &p->options)) &&
           ((!blocks && !options->encoding) || decode_weights(p));
}

bool product_run(const product *p, int64_t times) {
    weft_status status = WEFT_OK;
    while (times-- && status == WEFT_OK)
        status = weft_matmul(&p->device.a, &p->device.b, &p->device.c, &p->options);
    return succeeded(status) && succeeded(weft_device_synchronize(p->options.device, NULL));
}

bool product_download(product *p) {
    weft_tensor *c = &p->host.c;
    return (c->data || array_allocate(c, "the result")) &&
           succeeded(weft_device_download(p->options.device, c->data, p->device.c.data,
                                          array_bytes(c), NULL));
}

int product_kernel_length(const product *p) {
    return (int)strcspn(p->explanation, "\n");
}
