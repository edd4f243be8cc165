/* Q4_K blocks in which every weight is 5. */
#include "layer.h"

int main(void) {
    enum { BLOCK = 144, F16_ONE = 0x3C00 };
    static uint8_t bytes[n * BLOCK];
    for (uint8_t *block = bytes; block < bytes + sizeof bytes; block += BLOCK) {
        block[1] = F16_ONE >> 8;  /* the scale of the scales; that of the minima stays 0 */
        memset(block + 4, 1, 12); /* each scale is 1 */
        memset(block + 16, 0x55, 128);
    }
    make_layer();
    const weft_tensor plain = w;
    {
#include "sample.h"
    } weft_unpack(&w, &plain, NULL);
    for (int i = 0; i < n * k; i++)
        expect(weights[i], 5);
}
