// A small U-Net learns to take noise out of images. Its targets are images, from a data set of the program's own.
// benchmarks/denoise.py is the same recipe in PyTorch.
#include <cmath>
#include <random>
#include <span>

#include "support/train.hpp"

using namespace kiln;

template <int Channels>
using block = seq<conv<Channels, pad<1>, no_bias>, batchnorm<>, relu>;

/// Works at half the size, and joins the result to what came in.
template <int Channels, class... Inner>
using level = concat<identity, seq<max_pool<2>, Inner..., conv_transpose<Channels, kernel<2>, stride<2>>>>;

using unet = network<input<1, 28, 28>, block<8>, level<8, block<16>, level<16, block<32>>, block<16>>, block<8>,
                     conv<1, kernel<1>>>;

/// Each image with uniform noise of deviation 0.25, the same each time it is read; its target is the clean image.
struct noisy {
    using target = float;

    const samples<>& clean;
    std::uint64_t noise_seed;

    [[nodiscard]] std::int64_t size() const { return clean.size(); }
    [[nodiscard]] shape image_shape() const { return clean.image_shape(); }
    [[nodiscard]] std::int64_t targets_per_sample() const { return image_shape().size(); }

    void read(std::int64_t sample, std::span<float> image, std::span<float> wanted) const {
        int label = 0;
        clean.read(sample, wanted, {&label, 1});
        std::mt19937_64 random{noise_seed + sample};
        std::uniform_real_distribution<float> noise{-0.433F, 0.433F};
        for (std::size_t i = 0; i < image.size(); ++i) image[i] = wanted[i] + noise(random);
    }
};

namespace {

void denoise(const example::flags& chosen) {
    const auto clean = load_mnist(chosen.data);
    const split data{noisy{clean.train, 0}, noisy{clean.valid, std::uint64_t{1} << 32U}};
    const double error = example::train<unet>(data, mean_squared_error{}, chosen).valid_loss;
    fmt::print("Mean squared error: {:.5f} ({:.2f} dB), from 0.06250 (12.04 dB)\n", error, -10 * std::log10(error));
}

}  // namespace

int main(int argc, char** argv) {
    return example::run(argc, argv, "Trains a U-Net to denoise images.", {.epochs = 2, .batch = 64, .rate = 0.01},
                        denoise);
}
