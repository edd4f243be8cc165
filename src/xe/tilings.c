#include "xe/tilings.h"

#include "core/arithmetic.h"
#include "core/types.h"
#include "xe/kernels/arguments.h"
#include "xe/run.h"
#include "xe/schedule.h"

#define KERNEL(name, ...)                                                                          \
    { name, &(const tiling){__VA_ARGS__}, bid, run_product, describe_schedule }
#define DPAS(rows, group_rows, ...)                                                                \
    KERNEL("dpas_" #rows "x64", true, (rows) * (group_rows), DPAS_COLUMNS * DPAS_GROUP_COLUMNS,    \
           rows, __VA_ARGS__, false)
#define PORTABLE(rows, columns, ...)                                                               \
    KERNEL("portable_" #rows "x" #columns, false, rows, columns, __VA_ARGS__, false)

/* The DPAS efficiencies follow from the loads that each DPAS needs; no card has confirmed them. */
const kernel xe_kernels[] = {
    DPAS(32, 8, 0.85, 1),           /* 32 threads of 256 registers fill an Xe core */
    DPAS(8, 1, 0.3, 16),            /* few rows, where reading b is all that takes time */
    PORTABLE(128, 128, 8, 0.66, 1), /* the fewest reads of local memory for each FMA */
    PORTABLE(64, 64, 4, 0.5, 4),    /* half the registers */
    PORTABLE(16, 64, 1, 0.18, 8),   /* few rows */
    KERNEL("portable_general", false, 32, 64, 4, 0.2, 4, true),
};
const int32_t xe_kernel_count = COUNT_OF(xe_kernels);

int64_t group_size(const tiling *tile) {
    enum { ITEM_COLUMNS = 8 };
    const int64_t across =
        tile->uses_dpas ? DPAS_GROUP_COLUMNS * WEFT_XE_LANES : tile->columns / ITEM_COLUMNS;
    return tile->rows / tile->unit_rows * across;
}

int64_t row_tiles(const tiling *tile, const problem *p) {
    const int64_t tiles = divide_up(p->m, tile->rows);
    return p->is_grouped ? min_i64(tiles + p->batch.count - 1, p->m) : tiles;
}

int64_t separate_products(const problem *p) {
    return p->is_grouped ? 1 : p->batch.count;
}

const char *obstacle_to(const tiling *tile, const hardware *chip, weft_type accumulator) {
    enum { STAGES = 2, PADDING = 8, ITEM_ROWS_IN_FEW_REGISTERS = 4 };
    if (tile->uses_dpas)
        return chip->dpas ? NULL : "the driver offers no DPAS with 2D block messages";
    if (accumulator == WEFT_F64 && !chip->has_f64)
        return "the device has no f64";
    if (tile->unit_rows > ITEM_ROWS_IN_FEW_REGISTERS &&
        (chip->is_intel_gpu || accumulator != WEFT_F32))
        return chip->is_intel_gpu ? "an Intel GPU has too few registers for it"
                                  : "it sums only in f32";
    if (group_size(tile) > chip->largest_group)
        return "the device's work-groups are too small";
    const int64_t staged = STAGES * PORTABLE_DEPTH * (tile->rows + tile->columns + PADDING);
    return staged * type_size(accumulator) > chip->local_bytes
               ? "the device's local memory is too small"
               : NULL;
}

program tiling_program(const tiling *tile, const hardware *chip, weft_type accumulator,
                       weft_type a_type, bool b_transposed) {
    program code = make_program(tile->uses_dpas    ? dpas_source
                                : tile->is_general ? general_source
                                                   : portable_source);
    add_accumulator(&code, accumulator);
    if (!tile->uses_dpas) {
        add_option(&code, "-DTILE_ROWS=%d -DTILE_COLUMNS=%d -DITEM_ROWS=%d", tile->rows,
                   tile->columns, tile->unit_rows);
        return code;
    }
    add_dpas_input(&code, chip, a_type);
    add_option(&code, "-DTILE_ROWS=%d -DGROUP_ROWS=%d", tile->unit_rows,
               tile->rows / tile->unit_rows);
    if (b_transposed)
        add_option(&code, "-DB_TRANSPOSED");
    if (chip->dpas == REAL_DPAS && tile->resident == 1)
        add_option(&code, "-cl-intel-256-GRF-per-thread");
    return code;
}
