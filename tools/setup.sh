# shellcheck shell=bash disable=SC2034,SC2154
# Installs what is missing and builds. Sourced by ./dev, which sets $root.

build_packages=(g++ cmake ninja-build pkg-config libuv1-dev libfmt-dev libsimdjson-dev libcli11-dev libboost1.81-dev
  libhwy-dev zlib1g-dev libzstd-dev liblmdb-dev libhiredis-dev libyaml-cpp-dev libssl-dev libcurl4-openssl-dev libwslay-dev)
packaging_packages=(dpkg-dev file patchelf nodejs npm)
test_packages=("${packaging_packages[@]}" curl python3 zstd parallel redis-server socat wrk apache2-utils libjavascriptcoregtk-4.1-dev openssl libgtest-dev libgmock-dev librapidcheck-dev)
peer_packages=(libboost-filesystem1.81-dev libtbb-dev libiceoryx-posh-dev)
lint_packages=("${peer_packages[@]}" clang-19 clang-format-19 clang-tidy-19 clang-tools-19 shellcheck git)
bench_packages=("${packaging_packages[@]}" "${peer_packages[@]}" iceoryx haproxy nginx-light parallel iproute2 redis-server libjavascriptcoregtk-4.1-dev wrk)

cache=${XDG_CACHE_HOME:-$HOME/.cache}/brood

# A program counts however it was installed, so that a Node from nvm is not joined by Debian's.
has_package() {
  case $1 in
    nodejs) command -v node >/dev/null ;;
    ninja-build) command -v ninja >/dev/null ;;
    *) command -v "$1" >/dev/null || [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]] ;;
  esac
}

need_packages() {
  local missing=() package as_root=()
  for package in "$@"; do has_package "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  if ! grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then
    echo "Brood needs your distribution's equivalents of these Debian 12 packages: ${missing[*]}" >&2
    return 0
  fi
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

need_node_modules() {
  [[ $root/node_modules/.package-lock.json -nt $root/package-lock.json ]] && return
  echo "Installing the npm packages that the addon and the tests use" >&2
  (cd "$root" && npm ci --ignore-scripts --loglevel error >&2)
}

# need_from_conda FOLDER PACKAGE
need_from_conda() {
  [[ -d $cache/$1/bin ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to install $2 from conda-forge." >&2
    return 1
  fi
  echo "Installing $2 in $cache/$1" >&2
  micromamba create --yes --quiet --prefix "$cache/$1" --channel conda-forge "$2" >&2
}

# configure PRESET [OPTION...]
configure() {
  local preset=$1 strict=()
  shift
  [[ -z ${CI:-} ]] || strict=(-DBROOD_WARNINGS_AS_ERRORS=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=64)
  (cd "$root" && cmake --preset "$preset" --log-level WARNING "${strict[@]}" "$@" >/dev/null)
}

# build PRESET TARGET...
build() {
  local preset=$1 tests=()
  shift
  # The tests' packages are needed only by one who builds them.
  [[ $1 != all && $1 != tested ]] || tests=(-DBROOD_TESTS=ON)
  [[ -f $root/build/$preset/build.ninja ]] || ((${#tests[@]} > 0)) || tests=(-DBROOD_TESTS=OFF)
  configure "$preset" "${tests[@]}"
  cmake --build "$root/build/$preset" --parallel "$(nproc)" --target "$@"
}
