# shellcheck shell=bash
# What the `run` scripts share. Source it.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/kiln

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages NAME...: installs those of Debian's packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian, so nothing is installed. It needs the like of: $*" >&2
        return
    fi
    local missing=() package
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) =~ ^(installed)+$ ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# need_kiln_and NAME...: what every build of kiln needs but the compiler, and these besides.
need_kiln_and() {
    need_packages ninja-build pkg-config libboost1.81-dev libfmt-dev libhwy-dev nlohmann-json3-dev zlib1g-dev "$@"
    need_python "$root/.ci/meson-requirements.txt"  # Debian 12's Meson does not know C++23
}

# configure NAME OPTION...: sets up build/NAME, once for each release of Meson.
configure() {
    local folder=$root/build/$1 output
    [[ -f $folder/build.ninja ]] && grep -qF "\"full\": \"$(meson --version)\"" "$folder/meson-info/meson-info.json" && return
    rm -rf "$folder"
    output=$(meson setup "$folder" "$root" "${@:2}" 2>&1) || { echo "$output" >&2; return 1; }
}

# gcc_library_flag: what gives Clang the standard library of `g++`, rather than the system's older one.
gcc_library_flag() {
    echo "--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")"
}

configure_with_clang() {
    CXX="clang++-22 $(gcc_library_flag)" configure "$@"
}

# gpu_arch: this machine's GPU, or without one an H100.
gpu_arch() {
    if nvidia-smi &>/dev/null; then echo native; else echo sm_90; fi
}

# need_python REQUIREMENTS: makes an environment with these packages, and puts it first on PATH. It is kept outside
# the checkout, since PyTorch takes gigabytes.
need_python() {
    local environment
    environment=$cache/python-$(sha256sum <"$1" | cut -c1-12)
    if [[ ! -f $environment/complete ]]; then
        need_packages python3-venv python3-dev
        echo "Installing $1 into $environment" >&2
        python3 -m venv "$environment"
        "$environment/bin/pip" install --quiet --requirement "$1" >&2
        touch "$environment/complete"
    fi
    export PATH=$environment/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}
