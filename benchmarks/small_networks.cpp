#include <kiln/report/benchmark.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

const bool registered[] = {
    benchmark_network<zoo::digits<>>("digits", {.batch = 512, .threads = 2}, {.batch = 512, .threads = 2}),
    benchmark_training<zoo::digits<>>("digits", {.batch = 64, .threads = 2}),
    benchmark_training<zoo::threes<>>("threes", {.batch = 64, .threads = 2}),
    benchmark_training<zoo::lenet<>>("lenet", {.batch = 64, .threads = 2}),
    benchmark_training<zoo::vgg_small<>>("vgg_small", {.batch = 64, .threads = 2}),
    benchmark_training<zoo::lenet<>>("lenet", {.batch = 1, .threads = 2}),
    benchmark_training<zoo::lenet<>>("lenet", {.batch = 640, .threads = 2}),
    benchmark_training<zoo::vgg_small<>>("vgg_small", {.batch = 1, .threads = 2}),
    benchmark_training<zoo::vgg_small<>>("vgg_small", {.batch = 5, .threads = 2}),
    benchmark_training<zoo::vgg_small<>>("vgg_small", {.batch = 50, .threads = 2}),
    benchmark_inference<zoo::digits<>>("digits", {.batch = 1, .threads = 1}),
    benchmark_inference<zoo::lenet<>>("lenet", {.batch = 1, .threads = 1}),
    benchmark_inference<zoo::vgg_small<>>("vgg_small", {.batch = 1, .threads = 1}),
};
