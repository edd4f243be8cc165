need_apt clang-format-14

sources '*.c' '*.h' '*.cpp' '*.cu' '*.cuh' '*.cl' '*.clh' |
    xargs clang-format-14 --dry-run --Werror
