# shellcheck shell=bash
# Sourced by mutants.sh: the flags against disguised pointers, and the header that insists on them.
# shellcheck disable=SC2016 # the texts are not the shell's

caught_by_test tests/compilers/loops_test.sh
mutant gcc-replaces-expressions packaging/compiler-flags ' -fno-tree-ter' ''

caught_by_test tests/compilers/flags_test.sh
mutant gcc-rewrites-loops packaging/compiler-flags '-fno-ivopts ' ''
mutant gcc-sees-flags-for-clang packaging/gcc.specs '%<mllvm ' ''
mutant pkg-config-forgets-clang packaging/lull.pc.in '${for_clang} ' ''
mutant pkg-config-forgets-new-clang packaging/lull.pc.in ' -Xarch_@PROCESSOR@ @CLANG_20_FLAG@' ''
mutant clang-cflags-leave-lto packaging/lull.pc.in 'clang_cflags=-fno-lto' 'clang_cflags='
mutant cmake-forgets-the-linker packaging/lull-config.cmake.in '"@CLANG_LTO_FLAG@"' '""'
mutant header-trusts-gcc include/lull/compiler.h '#if !defined(LULL_PKG_CONFIG) &&' '#if 0 &&'
mutant header-trusts-clang include/lull/compiler.h '".ifc %0,%1\n"' '".ifc %0,never\n"'
mutant header-trusts-clang-19 include/lull/compiler.h ' || __clang_major__ == 19' ''
