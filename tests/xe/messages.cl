/* A user's kernels over <weft/xe_messages.clh>. messages.c runs them, and disassembly.py reads
 * them. */
#include <weft/xe_messages.clh>

#ifndef CACHE
#define CACHE WEFT_XE_CACHE_DEFAULT
#define PREFETCH_CACHE WEFT_XE_CACHED_CACHED
#endif

/* `given` has a base that counts from `memory`. Each lane has 64 numbers in `values`. */
#define PARAMETERS                                                                                 \
    global uchar *memory, weft_xe_tensor given, int which, global uint *values, global uint *fault
#define VALUE(i) values[64 * weft_xe_lane() + (i)]

WEFT_XE_FUNCTION weft_xe_tensor placed(weft_xe_tensor given, global uchar *memory) {
    const ulong base = (ulong)memory + given.dword[0];
    given.dword[0] = base;
    given.dword[1] = base >> 32;
    return given;
}

#define COUNT(bits, rows, columns, blocks, type)                                                   \
    (bits * rows * columns * blocks / 128 / sizeof(type))

#define ANY_LOAD(prefix, bits, rows, columns, blocks, type)                                        \
    WEFT_XE_KERNEL void WEFT_XE_NAME(test_##prefix, bits, rows, columns, blocks)(PARAMETERS) {     \
        WEFT_XE_BEGIN(xe, fault);                                                                  \
        type registers[COUNT(bits, rows, columns, blocks, type)];                                  \
        WEFT_XE_NAME(weft_xe_##prefix, bits, rows, columns, blocks)                                \
        (xe, placed(given, memory), CACHE, registers);                                             \
        for (int i = 0; i < COUNT(bits, rows, columns, blocks, type); i++)                         \
            VALUE(i) = registers[i];                                                               \
    }
#define LOAD(bits, rows, columns, blocks, type) ANY_LOAD(load, bits, rows, columns, blocks, type)
#define VNNI_LOAD(bits, rows, columns, blocks, type)                                               \
    ANY_LOAD(load_vnni, bits, rows, columns, blocks, type)
#define TRANSPOSED_LOAD(bits, rows, columns, blocks, type)                                         \
    ANY_LOAD(load_transposed, bits, rows, columns, blocks, type)

#define STORE(bits, rows, columns, blocks, type)                                                   \
    WEFT_XE_KERNEL void WEFT_XE_NAME(test_store, bits, rows, columns, blocks)(PARAMETERS) {        \
        WEFT_XE_BEGIN(xe, fault);                                                                  \
        type registers[rows];                                                                      \
        for (int i = 0; i < rows; i++)                                                             \
            registers[i] = VALUE(i);                                                               \
        WEFT_XE_NAME(weft_xe_store, bits, rows, columns, blocks)                                   \
        (xe, placed(given, memory), CACHE, registers);                                             \
    }

#define PREFETCH(bits, rows, columns, blocks, type)                                                \
    WEFT_XE_KERNEL void WEFT_XE_NAME(test_prefetch, bits, rows, columns, blocks)(PARAMETERS) {     \
        WEFT_XE_BEGIN(xe, fault);                                                                  \
        WEFT_XE_NAME(weft_xe_prefetch, bits, rows, columns, blocks)                                \
        (xe, placed(given, memory), PREFETCH_CACHE);                                               \
    }

WEFT_XE_LOADS(LOAD)
WEFT_XE_VNNI_LOADS(VNNI_LOAD)
WEFT_XE_TRANSPOSED_LOADS(TRANSPOSED_LOAD)
WEFT_XE_STORES(STORE)
WEFT_XE_PREFETCHES(PREFETCH)

/* The lanes whose bits are set in `which` update three rows. */
WEFT_XE_KERNEL void test_atomics(PARAMETERS) {
    WEFT_XE_BEGIN(xe, fault);
    const weft_xe_tensor tensor = placed(given, memory);
    const bool active = which >> weft_xe_lane() & 1;
    weft_xe_atomic_iadd(xe, tensor, CACHE % 3, active, VALUE(0));
    weft_xe_atomic_fadd(xe, weft_xe_moved(tensor, 0, 1), CACHE % 3, active, (float)VALUE(0));
    weft_xe_atomic_fmax(xe, weft_xe_moved(tensor, 0, 2), CACHE % 3, active, (float)VALUE(0));
}

/* Stores each lane's first value at `given`, and loads the same row from x = 0. */
WEFT_XE_KERNEL void test_local(PARAMETERS) {
    local uint shared[256];
    for (int i = weft_xe_lane(); i < 256; i += WEFT_XE_LANES)
        shared[i] = 1000 + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    weft_xe_store_local(shared, given, VALUE(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    VALUE(0) = weft_xe_load_local(shared, weft_xe_moved(given, -weft_xe_x(given), 0));
}

/* A lane brings eight values each of a, b and the sums. Each type's result follows them. */
WEFT_XE_KERNEL void test_dpas(PARAMETERS) {
    WEFT_XE_BEGIN(xe, fault);
    const ushort8 a = convert_ushort8(vload8(0, &VALUE(0)));
    const uint8 b = vload8(1, &VALUE(0));
    const int8 sums = as_int8(vload8(2, &VALUE(0)));
    vstore8(as_uint8(weft_xe_dpas_f16(xe, a, b, convert_float8(sums))), 3, &VALUE(0));
    vstore8(as_uint8(weft_xe_dpas_bf16(xe, a, b, convert_float8(sums))), 4, &VALUE(0));
    vstore8(as_uint8(weft_xe_dpas_s8(xe, a, b, sums)), 5, &VALUE(0));
    vstore8(as_uint8(weft_xe_dpas_u8(xe, a, b, sums)), 6, &VALUE(0));
}

#ifdef WEFT_XE_MODEL
/* Any message at all. `which` holds its kind, element size and cache code, a byte each, and then a
 * bit for each of the first lanes that is to give another x. */
WEFT_XE_KERNEL void test_any_message(PARAMETERS) {
    WEFT_XE_BEGIN(xe, fault);
    const uchar4 fields = as_uchar4(which);
    uint registers[32];
    for (int i = 0; i < 32; i++)
        registers[i] = VALUE(i);
    const weft_xe_tensor tensor =
        weft_xe_moved(placed(given, memory), (fields.w >> weft_xe_lane() & 1) * 4, 0);
    weft_xe_model_send(xe, tensor, weft_xe_make_message(fields.x, fields.y, fields.z), registers, 4,
                       32);
    for (int i = 0; i < 32; i++)
        VALUE(i) = registers[i];
}

WEFT_XE_KERNEL void test_atomic_cache(PARAMETERS) {
    WEFT_XE_BEGIN(xe, fault);
    weft_xe_atomic_iadd(xe, placed(given, memory), which, true, 1);
}
#endif
