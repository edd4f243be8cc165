#!/usr/bin/env bash
# install-ocloc.sh FOLDER: makes FOLDER/ocloc run Intel's offline compiler from Debian sid.
# Debian 12's own silently drops 2D stores and prefetches. apt gets a source list and a state of its
# own, and the packages are only unpacked, so the system is left as it is.
set -euo pipefail
folder=$(realpath -m "$1")
[[ -x $folder/ocloc ]] && exit
mkdir -p "$folder"/{lists,cache/archives}/partial "$folder/root"
touch "$folder/status"

release=$(source /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
    awk -v release="$release" '$2 == release && !n++ {print $1}')
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" \
    >"$folder/sources.list"
private=(-qq -o "Dir::Etc::sourcelist=$folder/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$folder/lists" -o "Dir::State::status=$folder/status"
    -o "Dir::Cache=$folder/cache" -o Acquire::Languages=none)
apt-get "${private[@]}" update
apt-get "${private[@]}" install -y --download-only --no-install-recommends \
    intel-ocloc libigc2 libigdfcl2 libigc2-tools
for package in "$folder"/cache/archives/*.deb; do
    dpkg-deb -x "$package" "$folder/root"
done

cat >"$folder/ocloc" <<'END'
#!/bin/sh
usr=$(dirname "$0")/root/usr
libraries=$usr/lib/x86_64-linux-gnu
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" "$usr"/bin/ocloc-* "$@"
END
chmod +x "$folder/ocloc"
