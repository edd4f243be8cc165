#include "cpu/narrow/row_sums.h"

/* Bytes are summed with their sign bit flipped, as unsigned ones, which vectorises better. */
void add_row_sums(uint32_t *restrict sums, view from, int64_t rows, int64_t columns) {
    const uint8_t flip = from.type == WEFT_S8 ? 0x80 : 0;
    const uint8_t *restrict data = (const uint8_t *)from.data;
    for (int64_t row = 0; row < rows; row++)
        sums[row] -= flip * (uint32_t)columns;
    if (from.row_stride == 1 && from.column_stride != 1) {
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = 0; row < rows; row++)
                sums[row] += (uint8_t)(data[column * from.column_stride + row] ^ flip);
        return;
    }
    enum { FITS_16_BITS = 256 };
    for (int64_t row = 0; row < rows; row++) {
        const uint8_t *values = data + row * from.row_stride;
        int64_t column = 0;
        for (; from.column_stride == 1 && column + FITS_16_BITS <= columns;
             column += FITS_16_BITS) {
            uint16_t sum = 0;
            for (int64_t i = 0; i < FITS_16_BITS; i++)
                sum += (uint8_t)(values[column + i] ^ flip);
            sums[row] += sum;
        }
        for (; column < columns; column++)
            sums[row] += (uint8_t)(values[column * from.column_stride] ^ flip);
    }
}
