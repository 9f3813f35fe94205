# shellcheck shell=bash
# What .ci/run and .ci/full share. Source it.
# shellcheck source=tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/common.sh"
cd "$root"

export PHI_WARNINGS_AS_ERRORS=ON

step() {
  local start=$SECONDS
  "$@"
  echo "== $((SECONDS - start)) s, $SECONDS s in all: $*"
}
