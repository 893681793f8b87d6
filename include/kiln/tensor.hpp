#pragma once

/// Hand-made kernels: lazy arithmetic and convolutions on tensors.

#include <kiln/net.hpp>
// The rest.
#include <kiln/tensor/convolve.hpp>
#include <kiln/tensor/tensor.hpp>
