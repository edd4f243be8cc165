/* weft/dlpack.h in a user's program, valid as C11 and as C++17. */
#include <stdio.h>
#include <weft/dlpack.h>

static int failures;

#define EXPECT(condition) (failures += !(condition) && printf("failed: %s\n", #condition))

static DLDevice device_of(int32_t type) {
    const int32_t fields[2] = {type, 0};
    DLDevice device;
    memcpy(&device, fields, sizeof device);
    return device;
}

static void multiplies_views(void) {
    float memory[] = {0, 1, 2, 3, 4}, product[4] = {0};
    int64_t shape[] = {2, 2}, reversed_rows[] = {-2, 1};
    const DLDevice cpu = device_of(WEFT_DLPACK_CPU);
    const DLTensor compact = {memory, cpu, 2, {2, 32, 1}, shape, NULL, sizeof(float)};
    const DLTensor reversed = {memory, cpu, 2, {2, 32, 1}, shape, reversed_rows, 3 * sizeof(float)};
    weft_tensor a, b, c = weft_transposed(weft_matrix(product, WEFT_F32, 2, 2));
    EXPECT(!weft_from_dlpack(&reversed, &a) && !weft_from_dlpack(&compact, &b) &&
           !weft_matmul(&a, &b, &c, NULL));
    EXPECT(product[0] == 15 && product[1] == 7 && product[2] == 22 && product[3] == 10);

    DLTensor back = compact;
    c.offset = 1;
    EXPECT(!weft_to_dlpack(&c, cpu, &back));
    EXPECT(back.data == product + 1 && back.byte_offset == 0 && back.ndim == 2);
    EXPECT(back.shape[1] == 2 && back.strides && back.strides[0] == 1 && back.strides[1] == 2);

    /* A handle must stay as it is. */
    EXPECT(!weft_to_dlpack(&c, device_of(WEFT_DLPACK_OPENCL), &back) && back.data == product);
    EXPECT(!weft_from_dlpack(&back, &a) && a.data == product && a.offset == 1);
    EXPECT(strcmp(weft_dlpack_backend(back.device), "xe") == 0);
    EXPECT(strcmp(weft_dlpack_backend(device_of(WEFT_DLPACK_ROCM_HOST)), "cpu") == 0);

    c.shape[0] = 0;
    EXPECT(!weft_to_dlpack(&c, cpu, &back) && !back.data && back.byte_offset == 0);
}

static void converts_types(void) {
    const DLDataType in_order[] = {{2, 32, 1},  {2, 64, 1}, {2, 16, 1}, {4, 16, 1},
                                   {0, 8, 1},   {1, 8, 1},  {0, 32, 1}, {5, 64, 1},
                                   {5, 128, 1}, {10, 8, 1}, {12, 8, 1}};
    for (int32_t type = WEFT_F32; type <= WEFT_E5M2; type++)
        EXPECT(weft_type_from_dlpack(in_order[type - WEFT_F32]) == (weft_type)type);
}

static void refuses(void) {
    float value = 1;
    int64_t ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    const DLDevice cpu = device_of(WEFT_DLPACK_CPU);
    DLTensor vectors = {&value, cpu, 1, {2, 32, 4}, ones, NULL, 0};
    const DLTensor nine_axes = {&value, cpu, 9, {2, 32, 1}, ones, NULL, 0};
    weft_tensor plain = weft_matrix(&value, WEFT_F32, 1, 1), packed;
    EXPECT(weft_from_dlpack(&vectors, &plain) && weft_from_dlpack(&nine_axes, &plain));
    EXPECT(!weft_pack(&plain, NULL, &packed) && weft_to_dlpack(&packed, cpu, &vectors));
    weft_pack_free(&packed);
    plain.rank = 9;
    EXPECT(weft_to_dlpack(&plain, cpu, &vectors));
}

int main(void) {
    multiplies_views();
    converts_types();
    refuses();
    return failures != 0;
}
