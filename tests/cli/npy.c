/* The .npy reader, on files that are unusual, broken, or something else altogether. */
#include "npy.h"
#include "array.h"
#include "npy_files.h"
#include "support/harness.h"

#include <math.h>

static weft_tensor array;
static reason why;

static bool read_bytes(file_bytes file) {
    FILE *stream = file.length ? fmemopen(file.bytes, file.length, "rb") : fopen("/dev/null", "rb");
    CHECK(stream);
    npy_type stored;
    array_free(&array);
    why.text[0] = '\0';
    const bool ok = npy_read(stream, &array, &stored, &why);
    fclose(stream);
    CHECK(ok ? array.data != NULL : !array.data && why.text[0]);
    return ok;
}

static void check_refused(file_bytes file, const char *cause) {
    if (read_bytes(file) || !strstr(why.text, cause))
        FAIL("expected a refusal with \"%s\", but got \"%s\"", cause, why.text);
}

TEST(npy_reads_every_type_in_both_byte_orders) {
    static const struct {
        const char *header, *bytes;
        weft_type type;
        double value;
    } cases[] = {
        {HEADER("<f2", "()"), "\0\xC1\0\0\0\0\0", WEFT_F16, -2.5},
        {HEADER(">f2", "()"), "\0\x01\0\0\0\0\0", WEFT_F16, 0x1p-24},
        {HEADER(">f2", "()"), "\xFC\0\0\0\0\0\0", WEFT_F16, -INFINITY},
        {HEADER("<f4", "()"), "\0\0\x20\xC0\0\0\0", WEFT_F32, -2.5},
        {HEADER(">f4", "()"), "\xC0\x20\0\0\0\0\0", WEFT_F32, -2.5},
        {HEADER("<f8", "()"), "\0\0\0\0\0\0\x04\xC0", WEFT_F64, -2.5},
        {HEADER(">f8", "()"), "\xC0\x04\0\0\0\0\0", WEFT_F64, -2.5},
        {HEADER("|b1", "()"), "\x02\0\0\0\0\0\0", WEFT_F64, 1},
        {HEADER("|i1", "()"), "\x80\0\0\0\0\0\0", WEFT_S8, -128},
        {HEADER("|u1", "()"), "\x80\0\0\0\0\0\0", WEFT_U8, 128},
        {HEADER("<i2", "()"), "\x80\x01\0\0\0\0\0", WEFT_F64, 384},
        {HEADER(">i2", "()"), "\x80\x01\0\0\0\0\0", WEFT_F64, -32767},
        {HEADER("<i4", "()"), "\xFE\xFF\xFF\xFF\0\0\0", WEFT_F64, -2},
        {HEADER("<i8", "()"), "\0\0\0\0\0\0\0\x80", WEFT_F64, -0x1p63},
        {HEADER("<u8", "()"), "\0\0\0\0\0\0\0\x80", WEFT_F64, 0x1p63},
    };
    for (int32_t i = 0; i < COUNT_OF(cases); i++) {
        if (!read_bytes(npy_file(1 + i % 3, cases[i].header, cases[i].bytes, 8)) ||
            array.type != cases[i].type || array_get(&array, 0) != cases[i].value)
            FAIL("%s is misread: %s", cases[i].header, why.text);
    }
}

TEST(npy_reads_the_headers_of_other_writers) {
    static const char *const headers[] = {
        "{'descr':'<f4','fortran_order':True,'shape':(2,3)}",
        "{\"shape\": (2, 3,), \"fortran_order\": True, \"descr\": \"<f4\"}  \n",
        "{'descr': '=f4', 'fortran_order': True, 'shape': (2L, 3L), }",
        " {\n\t'descr' : 'f4' ,\r\n'fortran_order' : True , 'shape' : ( 2 , 3 ) }"};
    const float data[6] = {0};
    for (int32_t i = 0; i < COUNT_OF(headers); i++) {
        if (!read_bytes(npy_file(1, headers[i], data, sizeof data)))
            FAIL("%s is refused: %s", headers[i], why.text);
        CHECK(array.rank == 2 && array.shape[0] == 2 && array.shape[1] == 3);
        CHECK(array.type == WEFT_F32 && array.stride[0] == 1 && array.stride[1] == 2);
    }
}

TEST(npy_names_what_is_wrong_with_a_header) {
    static const char *const cases[][2] = {
        {HEADER("|O", "(1,)"), "pickled"},
        {HEADER("<c8", "(1,)"), "complex"},
        {HEADER("<f16", "(1,)"), "long double"},
        {HEADER("<U2", "(1,)"), "text"},
        {HEADER("<M8[ns]", "(1,)"), "dates"},
        {HEADER("<V2", "(1,)"), "bfloat16"},
        {HEADER("<f3", "(1,)"), "unknown type"},
        {HEADER("<f4x", "(1,)"), "unknown type"},
        {HEADER("", "(1,)"), "unknown type"},
        {"{'descr': [('x', '<f4')], 'fortran_order': False, 'shape': (1,)}", "named fields"},
        {HEADER("<f4", "(-1,)"), "zero or more"},
        {HEADER("<f4", "(1.0,)"), "malformed"},
        {HEADER("<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "8 axes"},
        {HEADER("<f4", "(100000, 100000)"), "claims 40000000000 bytes of data but holds 16"},
        {HEADER("<f4", "(4294967296, 4294967296)"), "too large"},
        {HEADER("<f4", "(18446744073709551617,)"), "too large"},
        {HEADER("<f4", "(0, 4611686018427387904, 4)"), "too large"},
        {HEADER("<f4", "(1,)") " 1", "padding"},
        {"{'descr': '<f4', 'shape': (1,)}", "no 'fortran_order'"},
        {"{'shape': (1,), 'shape': (2,)}", "repeated key"},
        {"{'descr': '<f4", "malformed"},
        {"", "malformed"},
    };
    for (int32_t i = 0; i < COUNT_OF(cases); i++)
        check_refused(npy_file(1, cases[i][0], (char[16]){0}, 16), cases[i][1]);
    check_refused(npy_file(4, HEADER("<f4", "(0,)"), "", 0), "version 4.0");
    check_refused(raw_file("\x93NUMPY\2\0\xFF\xFF\xFF\xFF{", 13), "4294967295 bytes of header");
}

TEST(npy_names_other_kinds_of_file) {
    check_refused(raw_file("", 0), "empty");
    check_refused(raw_file("PK\3\4\x14\0\0\0\0\0", 10), ".npz");
    check_refused(raw_file("\x80\4\x95\0\0\0\0\0\0", 9), "pickle");
    check_refused(raw_file("\x1F\x8B\x08\0\0\0\0\0", 8), "gzip");
    check_refused(raw_file("1 2\n3 4\n", 8), "text");
    check_refused(raw_file("\xEF\xBB\xBFx,y\n", 7), "text");
    check_refused(raw_file("\0\0\x80\x3F\0\0\0\x40", 8), "not an .npy file");
}

TEST(npy_notices_a_cut_at_any_byte) {
    const double data[4] = {1, 2, 3, 4};
    for (int version = 1; version <= 3; version++) {
        file_bytes file = npy_file(version, HEADER("<f8", "(2, 2)"), data, sizeof data);
        CHECK(read_bytes(file));
        while (--file.length)
            check_refused(file, "cut short");
    }
}

/* Under AddressSanitizer this also shows that no read goes astray. */
TEST(npy_survives_any_one_wrong_byte) {
    const int16_t data[6] = {0};
    const file_bytes whole = npy_file(1, HEADER(">i2", "(2, 3)"), data, sizeof data);
    for (size_t position = 0; position < whole.length; position++) {
        file_bytes file = whole;
        for (int value = 0; value < 256; value++) {
            file.bytes[position] = (unsigned char)value;
            if (read_bytes(file))
                CHECK(array_count(&array) <= (int64_t)sizeof data);
        }
    }
}
