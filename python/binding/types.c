#include "types.h"

static const char *const dtype_names[TYPE_LIMIT] = {
    [WEFT_F32] = "float32",        [WEFT_F64] = "float64",     [WEFT_F16] = "float16",
    [WEFT_BF16] = "bfloat16",      [WEFT_S8] = "int8",         [WEFT_U8] = "uint8",
    [WEFT_S32] = "int32",          [WEFT_C64] = "complex64",   [WEFT_C128] = "complex128",
    [WEFT_E4M3] = "float8_e4m3fn", [WEFT_E5M2] = "float8_e5m2"};

const char *dtype_name(weft_type type) {
    return dtype_names[type];
}

PyObject *dtype_string(weft_type type) {
    static PyObject *strings[TYPE_LIMIT];
    if (!strings[type])
        strings[type] = PyUnicode_InternFromString(dtype_names[type]);
    return strings[type];
}

static bool look_up(const char *name, PyObject *dtype, weft_type *type) {
    /* Before NumPy's names, among which f16 and u8 count bytes. */
    for (*type = WEFT_F32; PyUnicode_Check(dtype) && weft_type_name(*type); ++*type)
        if (PyUnicode_CompareWithASCIIString(dtype, weft_type_name(*type)) == 0)
            return true;
    PyObject *text = ask_python("dtype_name", dtype);
    if (!text)
        return false;
    *type = 0;
    for (int32_t i = 0; i < TYPE_LIMIT; i++)
        if (dtype_names[i] && PyUnicode_CompareWithASCIIString(text, dtype_names[i]) == 0)
            *type = (weft_type)i;
    if (!*type)
        PyErr_Format(PyExc_TypeError, "%s is %S" TYPES_TAKEN, name, text);
    Py_DECREF(text);
    return *type != 0;
}

bool read_dtype(const char *name, PyObject *dtype, weft_type *type) {
    /* By identity: frameworks' dtypes claim to equal each other, and strings too. */
    static struct {
        PyObject *dtype;
        weft_type type;
    } recent[8];
    static int32_t oldest;
    for (int32_t i = 0; i < COUNT_OF(recent); i++)
        if (recent[i].dtype == dtype) {
            *type = recent[i].type;
            return true;
        }
    if (!look_up(name, dtype, type))
        return false;
    PyObject *evicted = recent[oldest].dtype;
    recent[oldest].dtype = Py_NewRef(dtype);
    recent[oldest].type = *type;
    oldest = (oldest + 1) % COUNT_OF(recent);
    Py_XDECREF(evicted);
    return true;
}

bool is_real_float(weft_type type) {
    return type >= WEFT_F32 && type <= WEFT_BF16;
}

static bool is_fp8(weft_type type) {
    return type == WEFT_E4M3 || type == WEFT_E5M2;
}

weft_type promote(weft_type a, weft_type b, bool has_ops) {
    if (is_real_float(a) && is_real_float(b))
        return a == b ? a : a == WEFT_F64 || b == WEFT_F64 ? WEFT_F64 : WEFT_F32;
    /* NumPy would keep 8 bits, which few sums fit. */
    if ((a == WEFT_S8 || a == WEFT_U8) && b == WEFT_S8)
        return has_ops ? WEFT_F32 : WEFT_S32;
    return is_fp8(a) && is_fp8(b) ? WEFT_F32 : 0;
}
