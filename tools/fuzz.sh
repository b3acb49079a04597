#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...]: runs the fuzzers side by side. `./dev fuzz` builds them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../build/fuzz"
seconds=$1
shift
(($# > 0)) || mapfile -t all < <(tests/fuzzer)

fuzz() {
  mkdir -p "corpus/$1"
  if BROOD_FUZZ=$1 tests/fuzzer -max_total_time="$2" -max_len=4096 -timeout=60 -artifact_prefix="$PWD/$1-" "corpus/$1" 2>"$1.log"; then
    echo "$1: $(tail -n 1 "$1.log")"
  else
    echo "$1: FAILED; see $PWD/$1.log"
    return 1
  fi
}
export -f fuzz
printf '%s\n' "${@:-${all[@]}}" | xargs --max-procs 0 -I {} bash -c 'fuzz "$@"' _ {} "$seconds"
