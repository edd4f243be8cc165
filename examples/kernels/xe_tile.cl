/* Xe's 2D block messages: one sub-group multiplies bf16 tiles with DPAS. xe_tile.c runs it. */
#include <weft/xe_messages.clh>

/* c (8x16) = a (8xK) * b (Kx16), with one sub-group. b's and c's rows are 64 bytes apart. */
WEFT_XE_KERNEL void tile(global ushort *a, global ushort *b, global float *c, int depth,
                         global uint *fault) {
    WEFT_XE_BEGIN(xe, fault);
    const weft_xe_tensor a_tile = weft_xe_tensor_at(a, 2 * depth, 8, 2 * depth);
    const weft_xe_tensor b_tile = weft_xe_tensor_at(b, 64, depth, 64);
    float8 sums = 0;
    for (int k = 0; k < depth; k += 16) {
        ushort rows[8];
        uint column[8];
        weft_xe_load_16b_8x16x1(xe, weft_xe_moved(a_tile, k, 0), WEFT_XE_CACHE_DEFAULT, rows);
        weft_xe_load_vnni_16b_16x16x1(xe, weft_xe_moved(b_tile, 0, k), WEFT_XE_CACHED_CACHED,
                                      column);
        sums = weft_xe_dpas_bf16(xe, vload8(0, rows), vload8(0, column), sums);
    }
    uint result[8];
    vstore8(as_uint8(sums), 0, result);
    weft_xe_store_32b_8x16x1(xe, weft_xe_tensor_at(c, 64, 8, 64), WEFT_XE_WRITE_BACK, result);
}
