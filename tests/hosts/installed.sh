# shellcheck shell=bash
# Sourced by the scripts that use lull as a user would: installed, through pkg-config.
source tests/packaging/checks.sh
unset LD_LIBRARY_PATH LULL_OPTIONS GLIBC_TUNABLES

# install_lull PREFIX [VARIABLE=VALUE...]: links in a copy of the build, which other tests are using.
install_lull() {
    if [[ ! -d $scratch/build ]]; then
        mkdir "$scratch/build" && cp -a "$BUILD"/{flags,objects} "$scratch/build" || return
    fi
    "${MAKE:-make}" -C "$root" install BUILD="$scratch/build" PREFIX="$1" "${@:2}"
}

# with_lull COMPILER ARGUMENT...: builds against the lull that PKG_CONFIG_PATH names.
with_lull() {
    local -a flags
    read -ra flags <<<"$(pkg-config --cflags --libs lull) $("$root/packaging/compiler-flags" --extra "$1")"
    "$1" -O2 -Wall -Wextra -Werror "${@:2}" "${flags[@]}"
}
