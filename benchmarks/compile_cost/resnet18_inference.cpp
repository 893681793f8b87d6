#include <kiln/predict.hpp>
#include <kiln/zoo.hpp>

// NOLINTNEXTLINE(misc-use-internal-linkage): it must be compiled though nothing calls it
void classify(std::span<const float> images, std::span<float> logits) {
    kiln::predictor{kiln::load<kiln::zoo::resnet18<>>("resnet18.safetensors")}(images, logits);
}
