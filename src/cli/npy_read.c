#include "array.h"
#include "npy.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum { PRELUDE_LENGTH = NPY_SIGNATURE_LENGTH + 2, NEWEST_VERSION = 3 };
enum { FIRST_CAPACITY = 1 << 16 };

/* Memory grows with the bytes that arrive, so a false claim in a header costs nothing. */
static unsigned char *read_claimed(FILE *file, size_t claimed, const char *what, reason *why) {
    unsigned char *bytes = NULL;
    size_t held = 0;
    for (size_t capacity = FIRST_CAPACITY;; capacity *= 2) {
        const size_t wanted = capacity < claimed ? capacity : claimed;
        unsigned char *grown = realloc(bytes, wanted ? wanted : 1);
        if (!grown) {
            set_reason(why, "its %zu bytes of %s do not fit in memory", claimed, what);
            break;
        }
        bytes = grown;
        held += fread(bytes + held, 1, wanted - held, file);
        if (held == claimed)
            return bytes;
        if (held == wanted)
            continue;
        if (ferror(file))
            set_reason(why, "%s", strerror(errno));
        else
            set_reason(why, "the file is cut short: it claims %zu bytes of %s but holds %zu",
                       claimed, what, held);
        break;
    }
    free(bytes);
    return NULL;
}

static bool starts_with(const unsigned char *bytes, size_t count, const char *prefix) {
    return count >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static bool looks_like_text(const unsigned char *bytes, size_t count) {
    if (starts_with(bytes, count, "\xEF\xBB\xBF") || starts_with(bytes, count, "\xFF\xFE") ||
        starts_with(bytes, count, "\xFE\xFF"))
        return true; /* a byte-order mark */
    for (size_t i = 0; i < count; i++)
        if (!isprint(bytes[i]) && !isspace(bytes[i]))
            return false;
    return true;
}

static const char *describe_other_file(const unsigned char *bytes, size_t count) {
    if (starts_with(bytes, count, "PK\3\4") || starts_with(bytes, count, "PK\5\6"))
        return "it is an .npz or another zip archive: unzip it, and name an .npy file from inside";
    if (starts_with(bytes, count, "\x1F\x8B"))
        return "it is compressed with gzip: decompress it first";
    if (count >= 2 && bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5)
        return "it is a Python pickle, not an .npy file: save the array with numpy.save";
    if (looks_like_text(bytes, count))
        return "it is text, not an .npy file: convert it with numpy.loadtxt and numpy.save";
    return "it is not an .npy file: it lacks the signature that numpy.save writes";
}

static bool refuse_short_prelude(FILE *file, reason *why) {
    return REFUSE(why, "%s",
                  ferror(file) ? strerror(errno) : "the file is cut short before its header");
}

static bool read_header_length(FILE *file, size_t *length, reason *why) {
    unsigned char prelude[PRELUDE_LENGTH];
    const size_t count = fread(prelude, 1, sizeof prelude, file);
    if (count == 0 && !ferror(file))
        return REFUSE(why, "the file is empty");
    const size_t comparable = count < NPY_SIGNATURE_LENGTH ? count : NPY_SIGNATURE_LENGTH;
    if (memcmp(prelude, NPY_SIGNATURE, comparable) != 0)
        return REFUSE(why, "%s", describe_other_file(prelude, count));
    if (count < sizeof prelude)
        return refuse_short_prelude(file, why);

    const int major = prelude[NPY_SIGNATURE_LENGTH], minor = prelude[NPY_SIGNATURE_LENGTH + 1];
    if (major < 1 || major > NEWEST_VERSION || minor != 0)
        return REFUSE(why, "it has .npy version %d.%d, and weft reads 1.0 to %d.0", major, minor,
                      NEWEST_VERSION);
    unsigned char field[4] = {0};
    if (fread(field, major == 1 ? 2 : 4, 1, file) != 1)
        return refuse_short_prelude(file, why);
    *length = field[0] | (size_t)field[1] << 8 | (size_t)field[2] << 16 | (size_t)field[3] << 24;
    return true;
}

static bool read_header(FILE *file, npy_header *header, reason *why) {
    size_t length;
    if (!read_header_length(file, &length, why))
        return false;
    char *text = (char *)read_claimed(file, length, "header", why);
    const bool parsed = text && npy_parse_header(text, length, header, why);
    free(text);
    return parsed;
}

static weft_tensor describe_array(const npy_header *header) {
    weft_type type = WEFT_F64;
    if (header->type.kind == NPY_FLOAT && header->type.bytes < 8)
        type = header->type.bytes == 4 ? WEFT_F32 : WEFT_F16;
    if (header->type.kind != NPY_BOOLEAN && header->type.bytes == 1)
        type = header->type.kind == NPY_SIGNED ? WEFT_S8 : WEFT_U8;
    weft_tensor array = weft_array(NULL, type, header->rank, header->shape);
    if (header->fortran_order)
        for (int32_t axis = 0; axis < array.rank; axis++)
            array.stride[axis] = axis ? array.stride[axis - 1] * array.shape[axis - 1] : 1;
    return array;
}

static void reverse_each(unsigned char *bytes, size_t count, size_t width) {
    for (unsigned char *element = bytes; count--; element += width) {
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            const unsigned char held = element[low];
            element[low] = element[high];
            element[high] = held;
        }
    }
}

static double integer_value(const unsigned char *element, const npy_header *header) {
    const int32_t width = header->type.bytes;
    const bool negative =
        header->type.kind == NPY_SIGNED && element[header->big_endian ? 0 : width - 1] >= 0x80;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (int32_t i = 0; i < width; i++)
        bits = bits << 8 | element[header->big_endian ? i : width - 1 - i];
    if (header->type.kind == NPY_BOOLEAN)
        return bits != 0;
    return negative ? (double)(int64_t)bits : (double)bits;
}

static double *widen_integers(const unsigned char *bytes, size_t count, const npy_header *header) {
    double *values = calloc(count ? count : 1, sizeof *values);
    for (size_t i = 0; values && i < count; i++)
        values[i] = integer_value(bytes + i * (size_t)header->type.bytes, header);
    return values;
}

bool npy_read(FILE *file, weft_tensor *array, npy_type *stored, reason *why) {
    npy_header header;
    *array = (weft_tensor){0};
    if (!read_header(file, &header, why))
        return false;
    *array = describe_array(&header);
    *stored = header.type;

    const size_t count = (size_t)array_count(array), width = (size_t)header.type.bytes;
    unsigned char *bytes = read_claimed(file, count * width, "data", why);
    if (!bytes)
        return false;
    if (header.type.kind == NPY_FLOAT || is_integer(array->type)) {
        if (header.big_endian != HOST_IS_BIG_ENDIAN)
            reverse_each(bytes, count, width);
        array->data = bytes;
        return true;
    }
    array->data = widen_integers(bytes, count, &header);
    free(bytes);
    return array->data || REFUSE(why, "its %zu integers do not fit in memory as f64", count);
}
