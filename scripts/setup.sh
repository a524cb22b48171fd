# shellcheck shell=bash
# Set-up that the other scripts share. Source it from the repository's root. It installs only what
# is missing: system packages through apt, and the rest under .toolchain.

say() { echo "==> $*" >&2; }

die() {
    echo "$*" >&2
    exit 3
}

# Takes PACKAGE=CHECK pairs, and installs each package whose check, a command, fails.
need_packages() {
    local pair missing=() as_root=()
    for pair in "$@"; do
        eval "${pair#*=}" &> /dev/null || missing+=("${pair%%=*}")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo)
    hash apt-get "${as_root[@]}" 2> /dev/null ||
        die "Install these Debian packages, or their equivalents, and run this again: ${missing[*]}"
    say "Installing ${missing[*]}"
    # One broken package source must not stop the others from serving.
    "${as_root[@]}" apt-get -qq update >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >&2
}

# Installs Python packages into .toolchain/python.
need_python_packages() {
    local stamp
    stamp=.toolchain/python/has-$(echo "$*" | cksum | tr ' ' -)
    [[ -e $stamp ]] && .toolchain/python/bin/python -c '' && return
    need_packages 'python3-venv=python3 -c "import ensurepip"' \
        'ca-certificates=test -d /etc/ssl/certs'
    say "Installing $* in .toolchain/python"
    python3 -m venv .toolchain/python
    pip_install "$@"
    touch "$stamp"
}

pip_install() {
    .toolchain/python/bin/python -m pip install --quiet --disable-pip-version-check "$@" >&2
}

# The newest CUDA, 12 or 13, whose code the driver runs.
cuda_major() {
    local driver
    driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2> /dev/null) || driver=
    [[ $driver =~ ^[0-9]+ ]] && ((BASH_REMATCH[0] < 580)) && echo 12 || echo 13
}

# Whether the folder $1 is a toolkit that the driver can use.
is_toolkit() {
    local major
    [[ -e $1/include/nvrtc.h && -e $1/include/cuda.h ]] || return 1
    for major in 12 "$(cuda_major)"; do
        compgen -G "$1/lib*/libnvrtc.so.$major" > /dev/null && return
    done
    return 1
}

# Puts NVRTC and the CUDA headers, from NVIDIA's packages for Python, into .toolchain/cuda.
install_toolkit() {
    local packages=(nvidia-cuda-{nvrtc,runtime,crt,cccl}'==13.0.*') work=.toolchain/partial part
    [[ $(cuda_major) == 12 ]] && packages=(nvidia-cuda-{nvrtc,runtime,nvcc,cccl}'-cu12==12.9.*')
    need_python_packages pip
    say "Installing NVRTC and the CUDA headers in .toolchain/cuda"
    rm -rf "$work" .toolchain/cuda
    pip_install --target "$work" --no-deps --only-binary :all: "${packages[@]}"
    mkdir -p "$work"/cuda/lib
    for part in "$work"/nvidia/*/include; do
        cp -R "$part" "$work"/cuda
    done
    mv "$work"/nvidia/*/lib/libnvrtc{,-builtins}.so* "$work"/cuda/lib
    mv "$work"/cuda .toolchain
    rm -rf "$work"
}

need_toolkit() {
    if [[ -n ${CUDA_HOME:-} ]]; then
        is_toolkit "$CUDA_HOME" && return
        die "CUDA_HOME is $CUDA_HOME, which has no NVRTC and headers for this driver; unset it."
    fi
    unset CUDA_HOME
    is_toolkit .toolchain/cuda && return
    [[ ! -e .toolchain/cuda ]] && is_toolkit /usr/local/cuda && return
    install_toolkit
}

# All that `make` and both devices need.
need_build_tools() {
    need_packages 'make=command -v make' 'gcc=command -v cc' 'g++=command -v g++' \
        'pkg-config=command -v pkg-config' 'libglib2.0-dev=pkg-config glib-2.0' \
        'libyaml-dev=pkg-config yaml-0.1' 'libjansson-dev=pkg-config jansson'
    need_toolkit
}

# A newer compiler's new warning should not stop a user. CI sets WERROR, and plain `make` has it.
build() { make --silent --no-print-directory --jobs "$(nproc)" WERROR="${WERROR:-}" "$@"; }
