/* The parts of DLPack 1.3's ABI that only Python uses: what its capsules hold. */
#ifndef WEFT_BINDING_EXCHANGE_H
#define WEFT_BINDING_EXCHANGE_H

#include <weft/dlpack.h>

enum { EXCHANGE_MAJOR_VERSION = 1 };
enum { TENSOR_IS_READ_ONLY = 1, TENSOR_IS_A_COPY = 2 };

/* In a capsule named "dltensor_versioned". One named "dltensor" begins with the DLTensor. */
typedef struct versioned_tensor {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned_tensor *self); /* may be NULL */
    uint64_t flags;
    DLTensor tensor;
} versioned_tensor;

/* In an array type's __dlpack_c_exchange_api__. Its functions return 0, or set an exception. */
typedef struct exchange_table {
    uint32_t major, minor;
    const struct exchange_table *older_table; /* or NULL. Only the fields up to here are in all */
    /* Needs no GIL, and reports to `complain` instead. */
    int (*allocate)(DLTensor *prototype, versioned_tensor **tensor, void *context,
                    void (*complain)(void *context, const char *kind, const char *message));
    void *export_managed, *import_managed;
    int (*view)(void *object, DLTensor *tensor); /* may be NULL */
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_table;

#endif
