# shellcheck shell=bash
# Programs built outside the checkout, through pkg-config, CMake and Meson's wraps.
need_kiln_and python3 git xz-utils libopencv-imgcodecs-dev libcsv-dev libopenmpi-dev
PYTHONPATH=tests exec python3 -B tests/install/install_test.py --verbose "$@"
