/* A user's program, valid as C11 and as C++17. */
#include <stdio.h>
#include <weft/layout.h>
#include <weft/weft.h>

#ifdef __cplusplus
static_assert(weft_layout_offset(weft_vnni(8, 9, 5), 3, 2) == 11, "layouts are constants");
static_assert(weft_coord{12, 35} / weft_coord{4, 5} + weft_coord{1, 1} == weft_coord{4, 8}, "");
static_assert(weft_coord{3, 7} * weft_coord{4, 5} - weft_coord{1, 1} != weft_coord{11, 35}, "");
#endif

int main(void) {
    const float a_data[] = {1, 2, 3, 4}, b_data[] = {5, 6, 7, 8}, bias_data[] = {-20, 0};
    float c_data[4] = {0};
    const weft_tensor a = weft_matrix(a_data, WEFT_F32, 2, 2);
    const weft_tensor b = weft_matrix(b_data, WEFT_F32, 2, 2);
    const weft_tensor c = weft_matrix(c_data, WEFT_F32, 2, 2);
    const weft_tensor bias = weft_vector(bias_data, WEFT_F32, 2);
    const weft_op ops[] = {weft_add(&bias), weft_relu()};
    weft_options options;
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.ops = ops;
    options.op_count = 2;
    if (weft_matmul(&a, &b, &c, &options)) {
        puts(weft_last_error());
        return 1;
    }
    return !(c_data[0] == 0 && c_data[1] == 22 && c_data[2] == 23 && c_data[3] == 50);
}
