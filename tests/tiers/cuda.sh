# shellcheck shell=bash
# The CPU's comparisons on a GPU, then compute-sanitizer and the benchmarks.
configure_tests
programs=build/tests/tests/gpu
ninja -C build/tests -j "$(nproc)" tests/gpu/device_tests tests/gpu/device_parity
"$programs/device_tests"
"$programs/device_parity"
for tool in memcheck racecheck; do
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$programs/device_parity" --run_test=device_networks
    compute-sanitizer --tool "$tool" --error-exitcode 1 "$programs/device_tests" '--run_test=!device_learner/no_memory*'
done
exec benchmarks/run --cuda
