#!/bin/sh
# run.sh WEFT CALLER: tests `weft run`.
set -u
weft=$1
caller=$2
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT

# expect STATUS PATTERN COMMAND...: the pattern is for all that it prints.
expect() {
    status=$1 pattern=$2
    shift 2
    printed=$("$@" 2>&1)
    ending=$?
    case $ending:$printed in
    $status:$pattern) ;;
    *)
        echo "'$*' should exit with $status and print '$pattern'. It gave $ending and: $printed"
        exit 1
        ;;
    esac
}

expect 1 '' "$caller"
expect 0 26 "$weft" run -- "$caller"
expect 0 '11?weft: no call reached weft: *' "$weft" run -- "$caller" briefly
expect 0 26 "$weft" run sh -c '"$0" 3>&- 4>&-; true' "$caller"
expect 7 'weft: no call reached weft: sh *' "$weft" run -- sh -c 'exit 7'
expect 0 '--help -h*' "$weft" run printf '%s %s\n' --help -h
expect 0 '/*/libweft_blas.so:libm.so.6*' env LD_PRELOAD=libm.so.6 "$weft" run printenv LD_PRELOAD
expect 0 'weft: cannot check that calls*26' env TMPDIR="$TMPDIR/absent" "$weft" run "$caller"

expect 143 '*' "$weft" run sh -c 'kill $$'
expect 5 'stopping*' "$weft" run sh -c \
    'sleep 60 & trap "kill -9 $!; echo stopping; exit 5" TERM; kill $PPID; wait'

expect 127 'weft: cannot run no-such-program: No such file*' "$weft" run no-such-program
expect 126 'weft: cannot run *Permission denied' "$weft" run "$TMPDIR"
expect 2 'weft: run needs -- PROGRAM*' "$weft" run --
expect 2 'weft: run has no option --fast*' "$weft" run --fast "$caller"
expect 0 'usage: weft run -- PROGRAM*' "$weft" run --help

expect 0 '' ls -A "$TMPDIR"
