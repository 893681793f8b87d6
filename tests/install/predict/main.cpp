// Prints the class of a bright bar at row 10, by the weights that train_digits saved.
#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <kiln/predict.hpp>
#include <kiln/zoo.hpp>

int main() {
    constexpr std::size_t side = 28;
    std::array<float, side * side> image{};
    image.fill(0.125F);
    std::fill_n(&image[10 * side], side, 1.0F);
    std::array<float, 10> logits{};
    kiln::predictor{kiln::load<kiln::zoo::digits<>>("digits.safetensors")}(image, logits);
    fmt::print("{}\n", std::ranges::max_element(logits) - logits.begin());
}
