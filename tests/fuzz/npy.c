/* Any bytes are an array or get a printable reason, and an array survives being written again. */
#include "npy.h"

#include <ctype.h>

#include "array.h"
#include "fuzz.h"

static bool read_bytes(const void *bytes, size_t size, weft_tensor *array, reason *why) {
    npy_type stored;
    FILE *file = size ? fmemopen((void *)bytes, size, "r") : fopen("/dev/null", "r");
    REQUIRE(file);
    const bool is_array = npy_read(file, array, &stored, why);
    fclose(file);
    return is_array;
}

static void check_round_trip(const weft_tensor *array) {
    char *bytes = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&bytes, &size);
    REQUIRE(file);
    npy_write(file, array, is_integer(array->type));
    fclose(file);

    weft_tensor again;
    reason why;
    REQUIRE(read_bytes(bytes, size, &again, &why));
    REQUIRE(again.rank == array->rank && !memcmp(again.shape, array->shape, sizeof again.shape));
    for (int64_t i = 0; i < array_count(array); i++) {
        const double x = array_get(array, i), y = array_get(&again, i);
        REQUIRE(x == y || (x != x && y != y));
    }
    array_free(&again);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    weft_tensor array;
    reason why = {""};
    if (read_bytes(data, size, &array, &why)) {
        REQUIRE((size_t)array_count(&array) <= size);
        check_round_trip(&array);
        array_free(&array);
        return 0;
    }
    REQUIRE(*why.text);
    for (const char *letter = why.text; *letter; letter++)
        REQUIRE(isprint((unsigned char)*letter));
    return 0;
}
