# Includes run one way: the public headers stand alone, adapters use only those, back ends use core,
# and core names no back end.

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
echo "includes run one way"
