# Includes run one way: the public headers stand alone, adapters use only those, back ends use core,
# core names no back end, and no header leads back to itself.

# may_include FOLDER NAME...: beside their neighbours, its files include only from these folders of
# src. Quoted or not, a path that begins with one of src's folders or with .. counts.
parts=$(cd src && ls -d -- */ | tr -d / | paste -sd'|')
may_include() {
    local allowed strays
    allowed=$(IFS='|' && echo "${*:2}")
    [[ -d $1 ]]
    strays=$(grep -rnE "^\s*#\s*include\s*[\"<]($parts|\.\.)/" "$1" |
        grep -vE "include\s*[\"<]($allowed)/") || return 0
    echo "$strays"
    echo "$1 may include only the public headers${2:+ and those of: ${*:2}}"
    exit 1
}

may_include include
may_include examples
may_include python
may_include tests/conformance
may_include src/core core
for backend in cpu cuda xe; do
    may_include src/$backend core $backend
done
for adapter in blas cli; do
    may_include src/$adapter
done

# Prints "FILE INCLUDED" for each include of one of the project's own files.
list_includes() {
    local file name folder
    sources '*.c' '*.h' '*.cpp' '*.cu' '*.cuh' '*.cl' '*.clh' |
        xargs grep -HoP '^\s*#\s*include\s*["<]\K[^">]+' |
        while IFS=: read -r file name; do
            for folder in "${file%/*}" src include tests; do
                [[ -f $folder/$name ]] || continue
                name=$folder/$name
                [[ $name != *..* ]] || name=$(realpath --relative-to=. "$name")
                echo "$file $name"
                break
            done
        done
}
includes=$(list_includes)
grep -qx 'src/core/call.c src/core/fold.h' <<<"$includes" # or an empty list would pass
tsort <<<"$includes" >/dev/null
# With a source and its header counted as one, a circle of calls shows too.
grep -E '^(src/(core|cuda|blas|cli)/|python/|src/cpu/(narrow/)?[^/]+ )' <<<"$includes" |
    sed -E 's/\.[a-z]+( |$)/\1/g' | tsort >/dev/null

# forbid FILES INCLUDED RULE: two patterns for whole paths.
forbid() {
    grep -xE "$1 $2" <<<"$includes" || return 0
    echo "$3"
    exit 1
}

forbid 'src/core/[^/]+' 'src/core/weights/.+' "core's products know nothing of packing"
forbid 'src/cpu/(vector/|narrow/)?[^/]+' 'src/cpu/(generic|x86|arm|riscv)/.+' \
    "what every ISA shares names none of them"
echo "includes run one way"
