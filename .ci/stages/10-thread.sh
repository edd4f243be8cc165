# The tests under ThreadSanitizer, with more threads than a small machine would use. Kernels share
# all code that has threads, so the time goes to larger cases rather than to forcing each kernel.
configure thread -DWEFT_SANITIZE=thread -DCMAKE_C_FLAGS_RELEASE="$SANITIZER_FLAGS"
build thread weft_conformance weft_contract
export WEFT_NUM_THREADS=4
"$WORK/thread/bin/weft_conformance" --device cpu --kernel default --cases 24 --scale 0.6
"$WORK/thread/bin/weft_contract"
