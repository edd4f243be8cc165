/* A program that knows nothing of weft, and uses a BLAS if its process has one. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    void *address = dlsym(RTLD_DEFAULT, "cblas_ddot");
    double (*ddot)(int, const double *, int, const double *, int);
    if (!address)
        return 1;
    memcpy(&ddot, (const void *)&address, sizeof ddot);
    printf("%g\n", ddot(2, (double[]){1, 2}, 1, (double[]){3, 4}, 1));
    return 0;
}
