// Runs after train_digits, in its folder.
#include <cmath>
#include <vector>

#include <kiln/kiln.hpp>
#include <kiln/zoo.hpp>

using namespace kiln;
using digits = zoo::digits<>;

int main() {
    const auto data = load_mnist("data/mnist");
    std::vector<float> images(100 * digits::input_shape.size());
    std::vector<float> logits(100 * digits::output_shape.size());
    std::vector<int> labels(100);
    for (std::size_t i = 0; i < labels.size(); ++i)
        data.valid.read(static_cast<int>(i), std::span(images).subspan(i * 784, 784), {&labels[i], 1});

    auto net = load<digits>("digits.safetensors");
    auto foreign = load<digits>("from_pytorch.safetensors", normalisation::none());  // or ::imagenet(), or {mean, std}

    predictor predict{net, {.threads = 1}};  // packs the weights once; by default, all cores
    predict(images, logits);                 // spans of float, NCHW, any number of images

    trainer step{net, cross_entropy{}, adam{}};     // what learner is built on, for a loop of one's own
    const float loss = step(images, labels, 1e-3);  // spans of float and of int; the rate

    fmt::print("{} {}\n", score(accuracy{}, logits, labels, digits::output_shape), loss);
}
