# Programs that know nothing of weft, and its libraries where the linker and the loader look.
source "$CONTEXTS/files.sh"
export LIBRARY_PATH=$PWD/build/lib LD_LIBRARY_PATH=$PWD/build/lib

echo 'import numpy; x = numpy.ones((9, 9)); assert (x @ x == 9).all()' >script.py

cat >program.c <<'END'
#include <cblas.h>

int main(void) {
    const float x[] = {1, 2, 3};
    return cblas_sdot(3, x, 1, x, 1) != 14;
}
END
cc program.c -lblas -o program
