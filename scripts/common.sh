# What the scripts share. Sourcing it moves to the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

step() {
    printf '\n==== [%d s] %s\n' "$SECONDS" "$*"
    "$@"
}

# Points ACCRT_NVRTC at NVIDIA's wheel, fetching that if need be, unless it is set already.
provide_nvrtc() {
    [[ -z ${ACCRT_NVRTC:-} ]] || return 0
    export ACCRT_NVRTC=$target/nvrtc
    [[ ! -d $ACCRT_NVRTC ]] || return 0
    # Moved into place afterwards, so that an interrupted fetch is not taken for a finished one.
    rm -rf "$ACCRT_NVRTC.partial"
    step python3 -m pip install --quiet --disable-pip-version-check --only-binary :all: \
        --target "$ACCRT_NVRTC.partial" 'nvidia-cuda-nvrtc==13.0.*'
    mv "$ACCRT_NVRTC.partial" "$ACCRT_NVRTC"
}
