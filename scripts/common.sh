# What the scripts share. Sourcing it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

step() {
    printf '\n==== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# Tests choose their own. Where NVRTC and the cache are is left as it is.
clear_settings() {
    unset "${!ACC_@}" ACCRT_{DEVICE_MEMORY,POOL,OPTIMIZE,INFO,PROFILE,COMPARE,TRAP}
}

# Installs one of NVIDIA's wheels into a folder, unless that is there already.
fetch_wheel() {
    [[ ! -d $2 ]] || return 0
    # Moved into place afterwards, so that an interrupted fetch is not taken for a finished one.
    rm -rf "$2.partial"
    step python3 -m pip install --quiet --disable-pip-version-check --only-binary :all: --target "$2.partial" "$1"
    mv "$2.partial" "$2"
}

# Points ACCRT_NVRTC at NVIDIA's wheel, unless it is set already.
provide_nvrtc() {
    [[ -z ${ACCRT_NVRTC:-} ]] || return 0
    export ACCRT_NVRTC=$target/nvrtc
    fetch_wheel 'nvidia-cuda-nvrtc==13.0.*' "$ACCRT_NVRTC"
}
