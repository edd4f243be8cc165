# The tests under AddressSanitizer and UndefinedBehaviorSanitizer.
configure address -DWEFT_SANITIZE=address,undefined -DCMAKE_C_FLAGS_RELEASE="$SANITIZER_FLAGS"
build address
run_tests address
