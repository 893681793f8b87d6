# shellcheck shell=bash
# [SECONDS [TARGET...]]: fuzzes each file reader, for 600 s by default, under ASan and UBSan.
seconds=${1:-600}
all_targets=(idx cifar label_table safetensors checkpoint onnx)
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=("${all_targets[@]}")
for target in "${targets[@]}"; do
    if [[ ! $seconds =~ ^[1-9][0-9]*$ || " ${all_targets[*]} " != *" $target "* ]]; then
        echo "usage: tests/run --fuzz [SECONDS [TARGET...]], where a TARGET is one of: ${all_targets[*]}" >&2
        exit 2
    fi
done

need_test_packages
need_packages libclang-rt-22-dev llvm-22
configure_with_clang fuzz -Dtests=true -Dimages=enabled -Donnx=enabled -Dwerror=true -Doptimization=0
ninja -C build/fuzz -j "$(nproc)" "${targets[@]/#/tests/fuzz/}"

# Every input goes through a file, and kiln syncs what it writes: a disk would set the pace.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
export TMPDIR UBSAN_OPTIONS=print_stacktrace=1
trap 'rm -rf "$TMPDIR"' EXIT

# The corpus is kept, so a later run goes on from it. The input of a finding is saved as build/fuzz/TARGET-*.
for target in "${targets[@]}"; do
    export KILN_FUZZ_CORPUS=build/fuzz/corpus/$target
    python3 tests/fuzz/make_seeds.py "$target" "$KILN_FUZZ_CORPUS"
    if [[ $target == onnx ]]; then # its tests offer their models as seeds
        ninja -C build/fuzz -j "$(nproc)" tests/onnx_tests
        build/fuzz/tests/onnx_tests
    fi
    options=(-max_total_time="$seconds" -max_len=20000 -timeout=10 -rss_limit_mb=1024 -malloc_limit_mb=128)
    [[ ! -f tests/fuzz/$target.dict ]] || options+=(-dict="tests/fuzz/$target.dict")
    # What readers print is dropped; libFuzzer and the sanitizers keep their own copy of stderr.
    "build/fuzz/tests/fuzz/$target" "${options[@]}" -close_fd_mask=3 -print_final_stats=1 \
        -artifact_prefix="build/fuzz/$target-" "$KILN_FUZZ_CORPUS"
done
