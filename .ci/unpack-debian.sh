#!/usr/bin/env bash
# unpack-debian.sh FOLDER SUITE PACKAGE...: the files of packages from another suite than the
# system's, in FOLDER/root. apt gets a source list and a state of its own, so the system is left as
# it is.
set -euo pipefail
folder=$(realpath -m "$1")
[[ -d $folder/root ]] && exit
mkdir -p "$folder"/{lists,cache/archives}/partial "$folder/unpacking"
touch "$folder/status"

release=$(source /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk -v release="$release" '$2 == release && !n++ {print $1}')
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" \
    >"$folder/sources.list"
private=(-qq -o "Dir::Etc::sourcelist=$folder/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$folder/lists" -o "Dir::State::status=$folder/status"
    -o "Dir::Cache=$folder/cache" -o Acquire::Languages=none)
apt-get "${private[@]}" update
apt-get "${private[@]}" install -y --download-only --no-install-recommends "${@:3}"
for package in "$folder"/cache/archives/*.deb; do
    dpkg-deb -x "$package" "$folder/unpacking"
done
mv "$folder/unpacking" "$folder/root"
