# shellcheck shell=bash
# [address | thread] The library's tests under Clang's sanitizers; `address` has UndefinedBehaviorSanitizer too.
need_test_packages
need_packages libclang-rt-22-dev llvm-22
(($# > 0)) || set -- address thread

export UBSAN_OPTIONS=print_stacktrace=1
# Archer tells ThreadSanitizer of OpenMP's synchronisation. GCC has no such thing.
OMP_TOOL_LIBRARIES=$(llvm-config-22 --libdir)/libarcher.so
export OMP_TOOL_LIBRARIES
export TSAN_OPTIONS="ignore_noninstrumented_modules=1 halt_on_error=1"
for name in "$@"; do
    case $name in
        address) options=("-Db_sanitize=address,undefined") ;;
        # The tests count allocations with an operator new of their own.
        thread) options=(-Db_sanitize=thread -Dcpp_link_args=-fno-sanitize-link-c++-runtime) ;;
        *) echo "there is no sanitizer called $name" >&2; exit 2 ;;
    esac
    configure_with_clang "$name" -Dtests=true -Doptimization=1 "${options[@]}" -Db_lundef=false \
        "-Dcpp_args=-gline-tables-only -fno-sanitize-recover=all"
    run_tests "$name" --suite library --timeout-multiplier 10
done
