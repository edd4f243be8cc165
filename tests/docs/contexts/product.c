/* y = x @ w */
#include "layer.h"

int main(void) {
    make_layer();
    {
#include "sample.h"
    }
    for (int i = 0; i < m * n; i++)
        expect(output[i], product_at(i / n, i % n));
}
