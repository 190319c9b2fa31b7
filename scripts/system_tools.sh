#!/bin/sh
# Provides programs that conda-forge lacks, from Debian's packages, unless they are on PATH.
# Usage: scripts/system_tools.sh BIN_DIR PROGRAM...
set -eu
bin=$1
shift

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

known() {
    apt-cache policy "$1" | grep -q 'Candidate: [0-9]'
}

install_package() {
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$1"
}

# Installing these packages would start a server, so take only the program out of them.
unpack_program() {
    known "$2" || as_root apt-get update -qq
    package=$2
    if known "$1"; then package=$1; fi
    work=$(mktemp -d)
    (cd "$work" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb files)
    mkdir -p "$bin"
    find "$work/files" -type f -path "*bin/$1" -exec mv {} "$bin" \;
    rm -r "$work"
}

for program in "$@"; do
    if command -v "$program" >/dev/null; then continue; fi
    if ! command -v apt-get >/dev/null; then
        echo "$program is not on PATH. Install it with your package manager" \
            "(promtool comes with Prometheus), then run make again." >&2
        exit 1
    fi
    case $program in
        promtool) unpack_program promtool prometheus ;;
        nginx) unpack_program nginx nginx ;;
        *) install_package "$program" ;;
    esac
done
