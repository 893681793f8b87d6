// One conv+batchnorm+ReLU over awkward sizes, to look for cliffs. networks.py builds the same from the name.
#include <kiln/net.hpp>
#include <kiln/report/benchmark.hpp>

using namespace kiln;

namespace {

template <int Inputs, int Outputs, int Kernel, int Stride, int Groups, int Height, int Width>
bool sweep(workload load) {
    constexpr int rows = Height == 1 ? 1 : Kernel;
    using layer = conv<Outputs, kernel<rows, Kernel>, stride<Stride>, pad<rows / 2, Kernel / 2>, groups<Groups>>;
    return benchmark_inference<network<input<Inputs, Height, Width>, layer, batchnorm<>, relu>>(
        fmt::format("sweep_c{}_o{}_k{}_s{}_g{}_h{}_w{}", Inputs, Outputs, Kernel, Stride, Groups, Height, Width), load);
}

const bool registered[] = {
    sweep<1, 1, 3, 1, 1, 1080, 1920>({1, 2}),
    sweep<3, 7, 5, 2, 1, 1080, 1920>({1, 2}),
    sweep<3, 24, 11, 4, 1, 120, 160>({5, 2}),
    sweep<7, 3, 7, 1, 1, 45, 80>({2, 1}),
    sweep<24, 24, 3, 1, 24, 61, 61>({17, 2}),
    sweep<24, 24, 3, 2, 3, 33, 33>({100, 2}),
    sweep<24, 100, 3, 1, 1, 19, 19>({5, 1}),
    sweep<100, 24, 1, 1, 1, 37, 37>({2, 2}),
    sweep<100, 100, 3, 1, 1, 5, 5>({17, 2}),
    sweep<100, 100, 1, 1, 1, 1, 1>({1000, 2}),
    sweep<7, 7, 9, 1, 1, 1, 16000>({1, 1}),
    sweep<1, 3, 2, 1, 1, 9, 9>({1000, 1}),
    sweep<3, 3, 3, 1, 1, 720, 1280>({1, 2}),
    sweep<24, 1, 3, 1, 1, 360, 640>({1, 2}),
    sweep<1, 24, 5, 1, 1, 200, 300>({2, 2}),
    sweep<7, 7, 5, 3, 7, 100, 100>({5, 1}),
    // Ten times the batch, and ten times the pixels.
    sweep<7, 24, 3, 1, 1, 60, 80>({1, 1}),
    sweep<7, 24, 3, 1, 1, 60, 80>({10, 1}),
    sweep<7, 24, 3, 1, 1, 200, 240>({1, 1}),
};

}  // namespace
