name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule:
    - cron: "0 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    name: .ci/${{ matrix.script }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        # Every change gets the quick checks. A release, the weekly run and one by hand get both.
        script: ${{ fromJSON((github.event_name == 'pull_request' || (github.event_name == 'push' && github.ref_type == 'branch')) && '["run"]' || '["run", "full"]') }}
    env:
      PHI_CACHE: /cache/libphi
      PIP_NO_CACHE_DIR: "1"
    steps:
      - name: Install Git and the CUDA Toolkit
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates curl git zstd
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb && rm cuda-keyring_1.1-1_all.deb
          apt-get update
          apt-get install -y --no-install-recommends cuda-minimal-build-13-0 cuda-nvtx-13-0 libcublas-dev-13-0 libcurand-dev-13-0
          echo /usr/local/cuda-13.0/bin >> "$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            /cache/libphi/ccache
            /cache/libphi/clang-tidy
          key: ${{ matrix.script }}-${{ github.sha }}
          restore-keys: ${{ matrix.script }}-
      - run: .ci/${{ matrix.script }}
