# shellcheck shell=bash
# What the scripts in tools/ and .ci/ share. Source it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# All checkouts share it, and it can be deleted at any time.
cache=${PHI_CACHE:-${XDG_CACHE_HOME:-~/.cache}/libphi}
# With paths relative to the checkout, and no debug information, any checkout gets the same objects.
export CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root
# Without a card, one architecture is enough, and builds in a third of the time.
configure_options=(-DPHI_FALLBACK_ARCHITECTURES=90a-real)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 2
}

# sm_80 code, which any later GPU compiles as it loads. It is how a Hopper card tests that path.
use_portable_build() {
  build=$root/build-portable
  configure_options+=(-DCMAKE_CUDA_ARCHITECTURES=80-virtual)
}

# Each argument is a package, or command:package for one that any copy of the command will replace.
install_missing() {
  local wanted missing=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so these must be installed already: ${*#*:}" >&2
    return
  fi
  for wanted in "$@"; do
    if [[ $wanted == *:* ]]; then
      command -v "${wanted%:*}" >/dev/null || missing+=("${wanted#*:}")
    elif [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$wanted" 2>&1) != installed ]]; then
      missing+=("$wanted")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing with apt-get: ${missing[*]}" >&2
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "that needs root, and there is no sudo"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# make_venv NAME REQUIREMENTS [VENV OPTION...] installs a list into the virtual environment
# $cache/NAME, unless it has done so before.
make_venv() {
  local venv=$cache/$1 requirements=$root/$2
  local record=$venv/installed-${2//\//-}
  install_missing python3:python3
  python3 -c 'import ensurepip' 2>/dev/null || install_missing python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv "${@:3}" "$venv"
  cmp -s "$requirements" "$record" && return
  echo "Installing with pip, into $venv: $(paste -sd' ' "$requirements")" >&2
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2
  cp "$requirements" "$record"
}

# It sees the system's packages, so the PyTorch tests run where PyTorch is installed.
use_test_python() {
  make_venv test-venv tests/requirements.txt --system-site-packages
  [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    install_missing python3-dev
  configure_options+=(-DPython_EXECUTABLE="$cache/test-venv/bin/python")
}

# Through the environment, so that it also reaches the builds that tests and presets configure.
use_ccache() {
  command -v ccache >/dev/null || return 0
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
}

configure() {
  install_missing g++:g++ cmake:cmake ninja:ninja-build pkg-config:pkg-config ccache:ccache \
    libgoogle-glog-dev libgflags-dev libgtest-dev libgmock-dev libdlpack-dev libeigen3-dev \
    nlohmann-json3-dev
  use_ccache
  local generator=()
  [[ -f $build/CMakeCache.txt ]] || generator=(-G Ninja)
  cmake -S "$root" -B "$build" "${generator[@]}" "${configure_options[@]}" \
    --no-warn-unused-cli |
    sed -n 's/^-- \(libphi: \)/\1/p' >&2
}

build_targets() {
  configure
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}
