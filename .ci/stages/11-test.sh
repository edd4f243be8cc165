# The README's two commands, with warnings as errors.
need_apt g++ pkg-config # without them, two tests of the installed package are skipped
need_pip numpy          # without it, so is the test of the command against NumPy

make_native test
make_native demo
