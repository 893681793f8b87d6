#include <kiln/report/benchmark.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;

const bool registered[] = {
    benchmark_network<zoo::digits<>>("digits", {512, 2}, {512, 2}),
    benchmark_training<zoo::digits<>>("digits", {64, 2}),
    benchmark_training<zoo::threes<>>("threes", {64, 2}),
    benchmark_training<zoo::lenet<>>("lenet", {64, 2}),
    benchmark_training<zoo::vgg_small<>>("vgg_small", {64, 2}),
};
