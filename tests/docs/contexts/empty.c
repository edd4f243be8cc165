#include "context.h"

int main(void) {
#include "sample.h"
    expect_no_failure();
}
