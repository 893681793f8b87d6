// A ready-made network, at another input size than its default.
#include <kiln/zoo.hpp>

#include "support/train.hpp"

int main(int argc, char** argv) {
    using net = kiln::zoo::vgg_small<kiln::input<1, 28, 28>>;
    return example::run(argc, argv, "Trains vgg_small.", {.epochs = 4, .batch = 128, .rate = 0.01},
                        example::classify<net>);
}
