# shellcheck shell=bash
# Every ready-made network against PyTorch itself, which it installs (gigabytes).
configure_tests
need_python tests/pytorch/requirements.txt
ninja -C build/tests -j "$(nproc)" zoo_tests
export PYTHONPATH=benchmarks
python tests/pytorch/make_fixtures.py zoo build/zoo
for program in build/tests/tests/zoo_*; do
    [[ -d $program ]] || "$program" -- build/zoo
done
python tests/pytorch/load_saved.py build/zoo
python tests/pytorch/timm_reference.py build/timm
build/tests/tests/timm_test -- build/timm

# The benchmarks' environment has the ONNX exporters' packages.
need_python benchmarks/requirements.txt
ninja -C build/tests examples/import_onnx
python tests/pytorch/export_onnx.py torchvision build/onnx
python tests/imported_test.py build/tests/examples/import_onnx build/onnx
