#!/bin/sh
# Install whatever is missing on Debian or Ubuntu, and put the project in .venv.
# With --dev: also every extra, the test tools, an image builder and two browsers.
# With --local-model: only what `make demo-llm` needs, which is no system package.
set -eu
cd "$(dirname "$0")/.."

dev=false
local_model=false
case "${1:-}" in
    "") ;;
    --dev) dev=true ;;
    --local-model) local_model=true ;;
    *) echo "usage: $0 [--dev | --local-model]" >&2; exit 2 ;;
esac

OWN_UV="${XDG_CACHE_HOME:-$HOME/.cache}/plasticity/uv"
PATH="$PATH:/usr/games:$HOME/.local/bin:$OWN_UV/bin"

has() { command -v "$1" >/dev/null; }
has_uv() { uv --version >/dev/null 2>&1; }
firefox_package() { if grep -qs "^ID=ubuntu" /etc/os-release; then echo firefox; else echo firefox-esr; fi; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

missing=""
if ! $local_model; then
    has bwrap || missing="$missing bubblewrap"
    has git || missing="$missing git"
    has stockfish || missing="$missing stockfish"
    has gnugo || missing="$missing gnugo"
fi
has_uv || python3 -c "import ensurepip" 2>/dev/null || missing="$missing python3-venv"
if $dev; then
    has buildah || missing="$missing buildah"
    has ip || missing="$missing iproute2"
    has node || missing="$missing nodejs"
    has chromium || has chromium-browser || missing="$missing chromium"
    has firefox-esr || has firefox || missing="$missing $(firefox_package)"
fi

if [ -n "$missing" ]; then
    if ! has apt-get || { [ "$(id -u)" != 0 ] && ! has sudo; }; then
        echo "Install these system packages, then run this again:$missing" >&2
        exit 2
    fi
    echo "Installing:$missing"
    as_root apt-get update -qq
    # shellcheck disable=SC2086
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing
fi

if ! has_uv; then
    python3 -m venv "$OWN_UV"
    "$OWN_UV/bin/pip" install --quiet uv
    PATH="$OWN_UV/bin:$PATH"
fi

if $dev; then
    # NetHack has no wheel for later Pythons.
    uv sync --all-extras --python ">=3.11,<3.14"
    # Tests need only Harbor's data models, not its many dependencies or its newer Python.
    uv pip install --quiet --no-deps --python-version 3.12 --target .venv/harbor "harbor==0.26.*"
elif $local_model; then
    [ -d .venv ] || uv venv --quiet
    uv pip install --quiet --python .venv --editable . --group local-model
else
    uv sync --no-dev --inexact
fi
