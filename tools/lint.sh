#!/usr/bin/env bash
# Every static check. `./dev lint` sets up for it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
in_parallel() { xargs --max-procs "$(nproc)" --max-args 1 "$@"; }

# Unity sources: the standard headers are then examined once for many files, not once for each.
units() {
  grep -oE '"file": "[^"]*/(brood[a-z_]*|library_tests)\.dir/Unity/[^"]*' build/clang/compile_commands.json | cut -d '"' -f 4 | tac
  echo "$programs"
}

# For the same reason the one-file programs become one source, each in a namespace. So do the peers, apart from Brood.
programs=build/clang/programs/all.cpp
peers=build/clang/programs/peers.cpp

# join_programs OUTPUT PATHSPEC...
join_programs() {
  local sources index
  mapfile -t sources < <(files "${@:2}")
  mkdir -p "${1%/*}"
  {
    grep --no-filename '^#include <' "${sources[@]}" | sort -u
    grep --no-filename '^#include "' "${sources[@]}" | sed -E "s|\"(\.\./)*|\"$PWD/bench/|" | sort -u
    for index in "${!sources[@]}"; do printf 'namespace program_%d {\n#include "%s"\n}\n' "$index" "$PWD/${sources[index]}"; done
  } >"$1"
  printf '%s\n' -std=c++20 "-I$PWD/include" -isystem /usr/include/iceoryx/v* -Wno-return-type >"${1%/*}/compile_flags.txt"
}

# with_flags UNIT TOOL...
with_flags() {
  if [[ $1 == */programs/* ]]; then "${@:2}" "$1"; else "${@:2}" -p build/clang "$1"; fi
}
export -f with_flags

# Prints what it finds, and fails if it finds anything.
gcc12_shapes() {
  local report
  report=$(clang-query-19 -f tools/gcc12-coroutines.query "$@")
  [[ $report == *"0 matches."* && $report != *"binds here"* ]] && return
  echo "$report"
  return 1
}
export -f gcc12_shapes

prettier() { files '*.js' '*.[cm]js' '*.ts' '*.cts' | xargs npx --no-install prettier --log-level warn "$@"; }

if [[ ${1:-} == --fix ]]; then
  files '*.cpp' '*.hpp' | xargs clang-format-19 -i
  prettier --write
fi

echo "Formatting"
files '*.cpp' '*.hpp' | xargs clang-format-19 --dry-run --Werror
prettier --check
echo "Scripts"
files '*.sh' dev .ci/run | xargs shellcheck --external-sources
npx --no-install eslint .
npx --no-install tsc --project node
npx --no-install tsc --project src/script/js
echo "Layering"
node tools/layering.js
files 'include/*.hpp' | in_parallel clang++-19 -std=c++20 -Iinclude -fsyntax-only -Wno-pragma-once-outside-header
echo "Coroutines that GCC 12 miscompiles"
if [[ $(gcc12_shapes tools/gcc12-examples.cpp -- -std=c++20 | grep "binds here" | sort -u | wc -l) != 4 ]]; then
  echo "The check no longer finds the four shapes in tools/gcc12-examples.cpp" >&2
  exit 1
fi
echo "Awaitable calls that GCC 12 could be given an owning temporary for"
unguarded=$(clang-query-19 -f tools/awaitable-calls.query tools/awaitable-examples.cpp -- -std=c++20 -Iinclude | grep "binds here")
if [[ $(grep -c awaitable-examples <<<"$unguarded") != 3 || $unguarded == *include/brood* ]]; then
  printf 'These should be just the three in tools/awaitable-examples.cpp:\n%s\n' "$unguarded" >&2
  exit 1
fi
{
  echo '#include <brood/brood.hpp>'
  echo 'using namespace brood; using namespace batch; using namespace cluster; using namespace http;'
  grep -rhE 'Task<.*\(.*Options' include | grep -oE '\b[A-Z][A-Za-z]*Options\b' | sort -u | sed 's/.*/static_assert(std::is_trivially_destructible_v<&>);/'
} | clang++-19 -std=c++20 -Iinclude -fsyntax-only -x c++ -
join_programs "$programs" 'examples/*.cpp' 'bench/*.cpp' 'tests/fixtures/*.cpp' ':!bench/peers'
join_programs "$peers" 'bench/peers/*.cpp'
units | in_parallel bash -c "with_flags \"\$1\" gcc12_shapes" _
echo "clang-tidy"
{ units && echo "$peers"; } | in_parallel bash -c "with_flags \"\$1\" clang-tidy-19 --quiet --config-file .clang-tidy" _ 2>&1 | sed '/warnings\? generated/d'
