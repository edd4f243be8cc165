#!/usr/bin/env bash
# row.sh [--write] DEVICE COMMAND...: checks that the row of docs/support.md whose first cell is
# DEVICE ends in what COMMAND, a run of weft_survey, prints. With --write it makes it so.
set -euo pipefail
page=$(dirname "$0")/../../docs/support.md
write=false
[[ $1 != --write ]] || { write=true && shift; }

grep -qF "| $1 |" "$page" || { echo "docs/support.md has no row for $1" >&2 && exit 1; }
cells=$("${@:2}")
updated=$(awk -F '|' -v device=" $1 " -v cells="$cells" \
    '$2 == device {$0 = "|" $2 "|" $3 "|" cells} {print}' "$page")
if $write; then
    echo "$updated" >"$page"
else
    diff "$page" - <<<"$updated"
    echo "the row for $1 is current"
fi
