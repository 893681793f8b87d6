# Never built from here: they give clang-tidy their flags.
static_library('predict', 'predict/main.cpp', dependencies: kiln_predict_dep, build_by_default: false)
static_library('extras', 'extras/main.cpp', dependencies: [kiln_images_dep, kiln_mpi_dep], build_by_default: false)
