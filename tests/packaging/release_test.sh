#!/usr/bin/env bash
# A user's program builds and runs from a git clone, the tarball and the Debian packages, through pkg-config and
# CMake, shared and static. The three builds are not optimised, to save time.
# shellcheck disable=SC2317 # check calls the functions
source tests/packaging/checks.sh
unset LD_LIBRARY_PATH LULL_OPTIONS MAKEFLAGS MAKELEVEL BUILD CC JEMALLOC PREFIX DESTDIR "${!GIT_@}"
export CFLAGS=-O0 GIT_CONFIG_GLOBAL=/dev/null
cd "$scratch" || exit 1
mkdir user && cp "$root"/tests/packaging/{user.c,CMakeLists.txt} user
version=$(sed -nE '1s/.*\((.*)\).*/\1/p' "$root/packaging/debian/changelog")

# The tree as it is now, committed or not.
publish() {
    mkdir origin && (cd "$root" &&
        find . -name .git -prune -o -type d \( -path './build*' -o -name __pycache__ \) -prune -o \
        -type f -exec cp --parents --preserve=mode -t "$scratch/origin" {} +) &&
        git -C origin init -q && git -C origin add -A &&
        git -C origin -c user.name=test -c user.email=test@test.invalid commit -qm release
}

# runs PROGRAM shared|static
runs() {
    local linked=static
    ! grep -q 'NEEDED.*liblull' <<<"$(readelf -d "$1")" || linked=shared
    [[ $linked == "$2" ]] && "$1" >output && grep "^lull $version: " output
}

through_pkg_config() {
    local libraries=--libs
    [[ $1 == shared ]] || libraries=--variable=static_libs
    eval "cc -O2 user/user.c $(pkg-config --cflags lull) $(pkg-config $libraries lull) -o program" && runs ./program "$1"
}

configure() {
    cmake -S user -B cmake -Ulull_DIR -DCMAKE_PREFIX_PATH="$1" -DWANTED="$2" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:3}"
}

through_cmake() {
    configure "$1" "$version" "${@:2}" && grep -F "lull_DIR:PATH=$1" cmake/CMakeCache.txt &&
        cmake --build cmake --clean-first && runs cmake/shared shared && runs cmake/static static
}

# serves_users SOURCE PREFIX
serves_users() {
    check "$1: pkg-config, shared" through_pkg_config shared
    check "$1: pkg-config, static" through_pkg_config static
    check "$1: CMake, shared and static" through_cmake "$2"
}

files_in() {
    (cd "$1" && find . ! -type d | sort)
}

check "a repository of this tree" publish
check "git clone" git clone -q "file://$scratch/origin" clone
check "clone: make install" make -j2 -C clone install PREFIX="$scratch/from clone"
export PKG_CONFIG_PATH="$scratch/from clone/lib/pkgconfig"
serves_users clone "$scratch/from clone"
check "the Debian changelog has the library's version" pkg-config --exact-version="$version" lull
check "CMake gives gcc its flags" grep -e -fno-ivopts cmake/compile_commands.json
mv "from clone" moved
for wanted in "" 0.0 "0.0...<99"; do
    check "CMake accepts a request for '$wanted'" configure "$scratch/moved" "$wanted"
done
for wanted in 0.99 99 "0.0...<$version"; do
    check "CMake refuses a request for $wanted" fails_with "version: $version" configure "$scratch/moved" "$wanted"
done
rm -r cmake
check "CMake uses a tree that has moved, with clang" through_cmake "$scratch/moved" -DCMAKE_C_COMPILER=clang \
    -DCMAKE_C_FLAGS="$("$root/packaging/compiler-flags" --extra clang)"
check "CMake gives clang its flags" grep -e '-mllvm -disable-lsr' cmake/compile_commands.json
rm -r cmake moved

check "make dist" make -C clone dist
check "the tarball unpacks" tar -xzf "clone/build/lull-$version.tar.gz"
check "it has the repository's files" diff <(files_in "lull-$version" | cut -c 3-) <(git -C clone ls-files | sort)
check "make dist outside a clone says why not" fails_with "not a git clone" make -C "lull-$version" dist
rm -rf clone origin

prefix=$scratch/R+D
settings=(-j2 -C "lull-$version" PREFIX="$prefix" LIBDIR=lib/"$(cc -dumpmachine)")
stage_privately() {
    umask 077 && make "${settings[@]}" install DESTDIR="$scratch/stage"
}
check "tarball: make install with DESTDIR and LIBDIR" stage_privately
check "it wrote nothing outside DESTDIR" test ! -e "$prefix"
check "no file names DESTDIR" test -z "$(grep -rlF "$scratch/stage" stage)"
check "everybody may read the files, whatever the umask" test -z "$(find stage ! -perm -o=r)"
mv "stage$prefix" "$prefix"
PKG_CONFIG_PATH=$prefix/lib/$(cc -dumpmachine)/pkgconfig
serves_users tarball "$prefix"
for program in "$prefix"/bin/*; do
    check "${program##*/} runs from there" "$program" --help
done
touch "$prefix/include/other.h"
check "make uninstall" make "${settings[@]}" uninstall
check "it leaves only others' files" diff <(files_in "$prefix") <(echo ./include/other.h)
check "and no folder of lull's" test -z "$(find "$prefix" -name '*lull*')"
check "a prefix that the linker would misread is refused" fails_with "choose a path" \
    make "${settings[@]}" install PREFIX="$scratch/a,b"

# The packages are unpacked, not installed, so that the test needs no root and leaves the system alone.
unpack() {
    for package in liblull1 liblull-dev lull-tools; do
        dpkg-deb --extract "lull-$version/build/deb/${package}_${version}_"*.deb system || return
    done
}
unset CFLAGS
check "make deb" env DEB_BUILD_OPTIONS="noopt nostrip" DEB_CFLAGS_STRIP=-g make -C "lull-$version" deb
check "the packages unpack" unpack
libraries=$scratch/system/usr/lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
check "nothing in them sets a run path" test -z "$(readelf -d system/usr/bin/* | grep PATH)$(grep rpath "$libraries"/*/*.pc)"
check "the packaged lull-run selects its libgc.so.1" \
    grep -F "$libraries/lull/libgc.so.1" <(system/usr/bin/lull-run cat /proc/self/maps)
for file in bin/lull-{cmd,kv,report,run,stress} share/lull/{lull-gdb.py,seccomp.jq} share/man/man1/lull-run.1.gz \
    share/man/man3/lull{,::handle}.3.gz share/doc/liblull-dev/{guide.md,examples/json/typed.c}; do
    check "they have $file" test -s "system/usr/$file"
done
check "the library's package depends on what it links" grep -E 'libhwloc.*liburcu' \
    <(dpkg-deb --field "lull-$version"/build/deb/liblull1_*.deb Depends)
sed -i "s|^prefix=/usr$|prefix=$scratch/system/usr|" "$libraries/pkgconfig/lull.pc"
export PKG_CONFIG_PATH=$libraries/pkgconfig LD_LIBRARY_PATH=$libraries
serves_users package "$scratch/system/usr"
