# The tests under AddressSanitizer and UndefinedBehaviorSanitizer.
need_pip numpy

configure address -DWEFT_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELEASE="$SANITIZER_FLAGS"
build address
run_tests address
