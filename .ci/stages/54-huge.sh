# Operands of more than 2^31 elements, which take too long for `make test`, and 2 GB.
use_native_build
"$NATIVE/bin/weft_huge_test"
