// clang-format off
#include <fmt/core.h>
#include <kiln/kiln.hpp>   // declare, train, predict, IDX data, safetensors
using namespace kiln;

template <int Channels, int Kernel = 3>
using halve = conv<Channels, kernel<Kernel>, stride<2>, pad<Kernel / 2>>;
template <int Channels, int Kernel = 3>
using block = seq<halve<Channels, Kernel>, relu, batchnorm<>>;

using digits = network<input<1, 28, 28>,
                       block<8, 5>, block<16>, block<32>, block<64>,
                       seq<halve<10>, batchnorm<>>, flatten>;

static_assert(digits::parameter_count == 30'542);
static_assert(digits::output_shape == shape{10, 1, 1});   // channels, height, width

int main() {
    fmt::print("{}", summary<digits>());
    auto data = load_mnist("data/mnist");                 // .train and .valid

    model<digits> net{seed{1}};                           // weights and running statistics; a value
    learner learn{net, data, cross_entropy{}, {.batch = 512}};
    auto history = learn.fit_one_cycle(5, 0.1);           // progress bar, one table row per epoch
    fmt::print("{}\n", history.back().accuracy);
    save(net, "digits.safetensors");
}
