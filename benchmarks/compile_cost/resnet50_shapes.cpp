#include <kiln/zoo.hpp>

static_assert(kiln::zoo::resnet50<>::output_shape == kiln::shape{1000, 1, 1});
