#include "array.h"
#include "npy.h"

#include <inttypes.h>

/* The signature, version and length come first; the data begins at a multiple of 64 bytes. */
enum { PRELUDE_LENGTH = NPY_SIGNATURE_LENGTH + 4, DATA_ALIGNMENT = 64 };

static void write_header(FILE *file, const weft_tensor *array, bool as_integers) {
    char text[64 + WEFT_MAX_RANK * 21];
    int length =
        snprintf(text, sizeof text, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                 HOST_IS_BIG_ENDIAN ? '>' : '<', as_integers ? NPY_SIGNED : NPY_FLOAT,
                 as_integers ? 8 : weft_type_bits(array->type) / 8);
    for (int32_t axis = 0; axis < array->rank; axis++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%" PRId64,
                           axis ? ", " : "", array->shape[axis]);
    length += snprintf(text + length, sizeof text - (size_t)length, "%s), }",
                       array->rank == 1 ? "," : "");

    /* Version 1, whose 16-bit length is ample. The header ends in spaces and a newline. */
    const int data_start = ((PRELUDE_LENGTH + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    const int padded = data_start - PRELUDE_LENGTH;
    fprintf(file, "%s%c%c%c%c%-*s\n", NPY_SIGNATURE, 1, 0, padded % 256, padded / 256, padded - 1,
            text);
}

void npy_write(FILE *file, const weft_tensor *array, bool as_integers) {
    write_header(file, array, as_integers);
    if (!as_integers) {
        fwrite(array->data, 1, array_bytes(array), file);
        return;
    }
    const int64_t count = array_count(array);
    for (int64_t i = 0; i < count; i++) {
        const int64_t value = (int64_t)array_get(array, i);
        if (fwrite(&value, sizeof value, 1, file) != 1)
            return;
    }
}
