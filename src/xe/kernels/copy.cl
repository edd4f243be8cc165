/* Kernels that only move data. */
#include "common.clh"

INLINE ulong read_element(const global void *buffer, int bytes, long offset) {
    return bytes == 1   ? ((const global uchar *)buffer)[offset]
           : bytes == 2 ? ((const global ushort *)buffer)[offset]
           : bytes == 4 ? ((const global uint *)buffer)[offset]
                        : ((const global ulong *)buffer)[offset];
}

INLINE void write_element(global void *buffer, int bytes, long offset, ulong element) {
    if (bytes == 1)
        ((global uchar *)buffer)[offset] = element;
    else if (bytes == 2)
        ((global ushort *)buffer)[offset] = element;
    else if (bytes == 4)
        ((global uint *)buffer)[offset] = element;
    else
        ((global ulong *)buffer)[offset] = element;
}

/* Copies any strides to rows. A tile goes through local memory, so that both sides are coalesced.
 */
kernel __attribute__((reqd_work_group_size(COPY_GROUP, 1, 1))) void
copy(uint first_group, copy_job job, const global uchar *from, global uchar *to) {
    local ulong tile[COPY_TILE][COPY_TILE + 1];
    uint group = first_group + get_group_id(0);
    const long left =
        (long)take_digit(&group, (job.padded_columns + COPY_TILE - 1) / COPY_TILE) * COPY_TILE;
    const long top = (long)take_digit(&group, (job.rows + COPY_TILE - 1) / COPY_TILE) * COPY_TILE;
    const batch_place batch = place_in_batch(job.batch, group);
    const long source = element_offset(job.from, batch, top, left);
    const long destination = element_offset(job.to, batch, top, left);
    const int bytes = type_bytes(job.from.type);
    const bool by_columns = abs(job.from.row_stride) == 1;

    for (int i = get_local_id(0); i < COPY_TILE * COPY_TILE; i += COPY_GROUP) {
        const int row = by_columns ? i % COPY_TILE : i / COPY_TILE;
        const int column = by_columns ? i / COPY_TILE : i % COPY_TILE;
        const long offset = source + row * job.from.row_stride + column * job.from.column_stride;
        const bool inside = top + row < job.rows && left + column < job.columns;
        tile[row][column] = inside ? read_element(from, bytes, offset) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < COPY_TILE * COPY_TILE; i += COPY_GROUP) {
        const int row = i / COPY_TILE, column = i % COPY_TILE;
        if (top + row < job.rows && left + column < job.padded_columns)
            write_element(to, bytes, destination + row * job.to.row_stride + column,
                          tile[row][column]);
    }
}

/* A kernel's arguments are the one upload that neither waits nor needs the host's memory to last.
 */
kernel void write_page(uint first_group, instruction_page page, long index,
                       global instruction_page *pages) {
    pages[index] = page;
}
