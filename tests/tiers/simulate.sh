# shellcheck shell=bash
# The CPU's comparisons, on a simulated GPU.
configure_tests
ninja -C build/tests -j "$(nproc)" tests/gpu/simulated
exec build/tests/tests/gpu/simulated --report_level=short
