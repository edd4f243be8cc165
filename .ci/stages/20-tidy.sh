# clang-tidy on every C file that the build compiles, and the headers that those include.
need_apt clang-tidy-14 opencl-c-headers python3-dev
need_pip numpy
need_nvcc # for the headers that the CUDA back end's C files include

configure tidy -DWEFT_CUDA=ON -DWEFT_XE=ON -DWEFT_PYTHON=ON -DPython_EXECUTABLE="$VENV/bin/python"
# One file a run: after its first file, clang-tidy 14 takes every va_list for uninitialised.
grep -oP '"file": "\K.*\.c(?=")' "$WORK/tidy/compile_commands.json" | grep -vF "$WORK/" | sort -u |
    xargs -d '\n' -n 1 -P "$JOBS" clang-tidy-14 -p "$WORK/tidy" --quiet 2>&1 |
    sed -E '/^[0-9]+ warnings? generated/d'
