# shellcheck shell=bash
# What tools/run, tools/test and bench/run share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034 # it is for the scripts that source this
build_packages=(build-essential cmake file pkg-config tzdata libcurl4-openssl-dev libevent-dev
    libjansson-dev libjs-chart.js liblz4-dev librdkafka-dev libroaring-dev libsimde-dev libssl-dev
    libxxhash-dev zlib1g-dev libisal-dev libpcre2-dev libutf8proc-dev)

say() { printf '%s\n' "$*" >&2; }

is_installed() {
    # Any of libcurl's three builds will do, and they can't be installed side by side.
    [ "$1" = libcurl4-openssl-dev ] && pkg-config --exists libcurl 2>/dev/null && return
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Installs those of the named Debian packages that are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        [ -n "${CLICKROLL_HAVE_PACKAGES:-}" ] && return
        say "This is not Debian or Ubuntu. Install what these packages hold there:"
        say "  $*"
        say "and run this again with CLICKROLL_HAVE_PACKAGES=1."
        exit 1
    fi
    local package missing=() as_root=()
    for package; do is_installed "$package" || missing+=("$package"); done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing: ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null || { say "That needs root, and there is no sudo." && exit 1; }
        as_root=(sudo)
    fi
    quietly "${as_root[@]}" apt-get update
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Shows a command's output only if it fails. It leaves standard input alone.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) || { say "$output" && return 1; }
}

# build FOLDER [CMAKE_OPTION...]
build() {
    local folder=$root/$1
    shift
    [ -x "$folder/clickroll" ] || say "Building in $folder"
    if [ $# -gt 0 ] || [ ! -x "$folder/clickroll" ]; then
        quietly cmake -S "$root" -B "$folder" "$@"
    fi
    quietly cmake --build "$folder" --parallel "$(nproc)"
}

# Installs a requirements file into .venv, and puts that on the PATH.
need_python() {
    local venv=$root/.venv stamp
    stamp=$venv/installed-$(cksum <"$1" | cut -d' ' -f1)
    need_packages python3-venv
    if [ ! -e "$stamp" ]; then
        say "Installing ${1#"$root"/} into $venv"
        quietly python3 -m venv "$venv"
        quietly "$venv/bin/pip" install --requirement "$1"
        touch "$stamp"
    fi
    PATH=$venv/bin:$PATH
}

need_java() {
    command -v javac >/dev/null || need_packages default-jdk-headless
    command -v mvn >/dev/null || need_packages maven
}

# need_unpacked PACKAGE PROGRAM
# Puts a program on the PATH whose Debian package would also start a server, and so is only unpacked.
need_unpacked() {
    local folder=$root/.venv/$1
    PATH=$PATH:$folder/usr/bin:$folder/usr/sbin
    ! command -v "$2" >/dev/null || return 0
    say "Unpacking $2 into $folder"
    mkdir -p "$folder"
    (cd "$folder" && { apt-get download "$1" >/dev/null 2>&1 ||
        { quietly apt-get update && quietly apt-get download "$1"; }; })
    dpkg --extract "$folder/$1"_*.deb "$folder"
}

# Installs package.json into node_modules, and puts that on the PATH.
need_node() {
    local stamp
    stamp=$root/node_modules/installed-$(cksum <"$root/package.json" | cut -d' ' -f1)
    command -v npm >/dev/null || need_packages npm
    if [ ! -e "$stamp" ]; then
        say "Installing package.json into $root/node_modules"
        quietly npm install --prefix "$root" --no-package-lock --no-audit --no-fund
        touch "$stamp"
    fi
    PATH=$root/node_modules/.bin:$PATH
}
