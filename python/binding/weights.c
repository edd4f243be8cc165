#include "weights.h"

#include "held.h"
#include "ndarray.h"
#include "operands.h"

enum { PACKED_ALIGNMENT = 256, ENCODING_LIMIT = WEFT_ENCODING_GGUF_MXFP4 + 1 };

/* Weights on their way into `result`: either `dense` or `codes`. */
typedef struct packing {
    held *result;
    const device *device;
    const weft_tensor *dense;
    weft_quantized codes[2];
    weft_pack_options options;
} packing;

/* Among those up to `last`. */
static bool read_encoding(PyObject *name, weft_encoding last, weft_encoding *encoding) {
    const char *names[ENCODING_LIMIT];
    for (int32_t i = 0; i < ENCODING_LIMIT; i++)
        names[i] = weft_encoding_name((weft_encoding)i);
    int32_t index;
    if (!read_choice("the encoding", name, names, (int32_t)last + 1, &index))
        return false;
    *encoding = (weft_encoding)index;
    return true;
}

static bool place_packing(operands *set, PyObject *threads, weft_pack_options *options) {
    weft_options placed = {.size = sizeof placed};
    if (!place_call(set, threads, &placed))
        return false;
    options->size = sizeof *options;
    options->stream = placed.stream;
    options->threads = placed.threads;
    options->parallel_for = placed.parallel_for;
    options->pool = placed.pool;
    return true;
}

/* A GPU's framework should know of the memory. On the CPU it is always NumPy's, which asks for huge
 * pages. Where there is neither, libweft allocates. */
static bool find_memory(const operands *set, packing *job) {
    const bool on_cpu = job->device == &the_cpu;
    if (!on_cpu && !allocates_on_gpu(set))
        return true;
    weft_tensor room = weft_vector(NULL, WEFT_U8, (int64_t)job->options.memory_size);
    room.shape[0] += PACKED_ALIGNMENT - 1;
    job->result->memory = on_cpu ? new_ndarray(&room, false) : new_array(set, &room, false);
    if (job->result->memory)
        job->options.memory = (char *)room.data + -(uintptr_t)room.data % PACKED_ALIGNMENT;
    return job->result->memory != NULL;
}

/* Returns the bytes that the weights take. */
static PyObject *fill(operands *set, PyObject *threads, packing *job) {
    weft_pack_options *options = &job->options;
    size_t bytes;
    options->device = job->device->handle;
    if (!place_packing(set, threads, options) ||
        !succeeded(job->dense ? weft_pack_size(job->dense, options, &bytes)
                              : weft_import_size(job->codes, options, &bytes)))
        return NULL;
    options->memory_size = bytes;
    if (!find_memory(set, job))
        return NULL;
    weft_tensor *packed = &job->result->tensor;
    weft_status status;
    WITHOUT_GIL(status = job->dense ? weft_pack(job->dense, options, packed)
                                    : weft_import(job->codes, options, packed));
    if (status == WEFT_OK) /* packing is rare, and afterwards any stream may use the weights */
        WITHOUT_GIL(status = weft_device_synchronize(options->device, options->stream));
    if (!succeeded(status))
        return NULL;
    job->result->device = job->device;
    job->result->is_quantized = !job->dense || options->encoding;
    return PyLong_FromSize_t(bytes);
}

static PyObject *pack_dense(PyObject *arguments, operands *set) {
    packing job = {0};
    weft_pack_options *options = &job.options;
    PyObject *b, *second_half, *encoding, *threads;
    if (!PyArg_ParseTuple(arguments, "O&OOpOLpO", blank_held, &job.result, &b, &second_half,
                          &options->gated, &encoding, &options->group, &options->zero_points,
                          &threads) ||
        (is_given(encoding) && !read_encoding(encoding, WEFT_ENCODING_MXFP4, &options->encoding)) ||
        !add_input(set, "b", b, &job.dense) ||
        !add_optional(set, "second_half", second_half, &options->second_half))
        return NULL;
    job.device = set->device;
    return fill(set, threads, &job);
}

static bool read_codes(PyObject *fields, operands *set, weft_quantized *b) {
    PyObject *encoding, *codes, *scales, *zero_points, *group_index;
    b->size = sizeof *b;
    return PyArg_ParseTuple(fields, "OOOOOLL", &encoding, &codes, &scales, &zero_points,
                            &group_index, &b->k, &b->group) &&
           read_encoding(encoding, ENCODING_LIMIT - 1, &b->encoding) &&
           add_input(set, "codes", codes, &b->codes) &&
           (set->device == &the_cpu ||
            RAISE(ValueError, "codes is on %s: it must be in host memory", set->device->name)) &&
           add_optional(set, "scales", scales, &b->scales) &&
           add_optional(set, "zero_points", zero_points, &b->zero_points) &&
           add_optional(set, "group_index", group_index, &b->group_index);
}

static PyObject *pack_codes(PyObject *arguments, operands *set) {
    packing job = {0};
    PyObject *b, *second_half, *threads;
    if (!PyArg_ParseTuple(arguments, "O&OOpO&O", blank_held, &job.result, &b, &second_half,
                          &job.options.gated, unwrap_device, &job.device, &threads) ||
        !read_codes(b, set, &job.codes[0]) ||
        (is_given(second_half) && !read_codes(second_half, set, &job.codes[1])))
        return NULL;
    job.codes[0].second_half = is_given(second_half) ? &job.codes[1] : NULL;
    return fill(set, threads, &job);
}

static PyObject *unpack_into(PyObject *arguments, operands *set) {
    held *packed;
    PyObject *host;
    const weft_tensor *plain;
    weft_pack_options options = {0};
    if (!PyArg_ParseTuple(arguments, "O&O", filled_held, &packed, &host) ||
        !add_output(set, "the host's array", host, &plain) || !place_packing(set, NULL, &options))
        return NULL;
    weft_status status;
    WITHOUT_GIL(status = weft_unpack(&packed->tensor, plain, &options));
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *pack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_operands(pack_dense, arguments);
}

static PyObject *import_codes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_operands(pack_codes, arguments);
}

static PyObject *unpack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_operands(unpack_into, arguments);
}

PyMethodDef weight_functions[] = {{"pack", pack, METH_VARARGS, NULL},
                                  {"import_codes", import_codes, METH_VARARGS, NULL},
                                  {"unpack", unpack, METH_VARARGS, NULL},
                                  {0}};
