#!/usr/bin/env bash
# package.sh BUILD OUTPUT: makes the Debian packages and the npm tarball from a finished build.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath "$1")
output=$(realpath --canonicalize-missing "$2")
stage=$(mktemp --directory)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$output"

cpack --config "$build/CPackConfig.cmake" -B "$stage/deb" >/dev/null
cp "$stage"/deb/*.deb "$output"

# The tarball carries every library of the command's but those that Node itself needs. The addon's are among them.
cp -r "$build/node/package" "$stage/npm"
cd "$stage/npm"
mkdir bin lib
cp "$root/LICENSE" "$root/README.md" .
strip -o bin/brood "$build/brood"
patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" bin/brood
strip --strip-unneeded brood.node
patchelf --force-rpath --set-rpath "\$ORIGIN/lib" brood.node
ldd "$build/brood" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $1, $3 }' |
  while read -r name path; do
    cp --dereference "$path" "lib/$name"
    package=$(dpkg-query --search "*/$name" | cut -d : -f 1 | head -n 1)
    cp "/usr/share/doc/$package/copyright" "lib/$name.copyright"
  done
npm pkg set bin.brood=bin/brood "cpu[]=$(node --print process.arch)"
npm pack --loglevel error --pack-destination "$output" >/dev/null
ls "$output"
