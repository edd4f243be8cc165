/* A program that knows nothing of weft, and uses a BLAS if its process has one. With an argument
 * it makes only the test that NumPy makes as it is imported. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    (void)argv;
    void *address = dlsym(RTLD_DEFAULT, "cblas_ddot");
    double (*ddot)(int, const double *, int, const double *, int);
    if (!address)
        return 1;
    memcpy(&ddot, (const void *)&address, sizeof ddot);
    printf("%g\n", ddot(argc > 1 ? 2 : 3, (double[]){1, 2, 3}, 1, (double[]){3, 4, 5}, 1));
    return 0;
}
