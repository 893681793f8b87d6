#include <kiln/report/benchmark.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

const bool registered[] = {
    benchmark_training<zoo::resnet18<>>("resnet18", {.batch = 16, .threads = 2}),
    benchmark_training<zoo::resnet18<>>("resnet18", {.batch = 2, .threads = 2}),
    benchmark_inference<zoo::resnet18<>>("resnet18", {.batch = 1, .threads = 1}),
    benchmark_inference<zoo::resnet18<>>("resnet18", {.batch = 1, .threads = 2}),
    benchmark_inference<zoo::alexnet<>>("alexnet", {.batch = 1, .threads = 2}),
    benchmark_inference<zoo::mobilenet_v2<>>("mobilenet_v2", {.batch = 1, .threads = 1}),
};
