// Five stride-2 convolutions take a 28x28 image down to ten logits.
#include "support/train.hpp"

using namespace kiln;

template <int Channels, int Kernel = 3>
using halve = conv<Channels, kernel<Kernel>, stride<2>, pad<Kernel / 2>>;
template <int Channels, int Kernel = 3>
using block = seq<halve<Channels, Kernel>, relu, batchnorm<>>;

using digits =
    network<input<1, 28, 28>, block<8, 5>, block<16>, block<32>, block<64>, seq<halve<10>, batchnorm<>>, flatten>;

static_assert(digits::parameter_count == 30'542);

int main(int argc, char** argv) {
    return example::run(argc, argv, "Trains the digit classifier.", {.epochs = 5, .batch = 512, .rate = 0.1},
                        example::classify<digits>);
}
