#pragma once

/// Declare, train and predict; IDX data and safetensors.

#include <kiln/net.hpp>
// The rest.
#include <kiln/data/mnist.hpp>
#include <kiln/expr/scalar.hpp>
#include <kiln/predict.hpp>
#include <kiln/report/summary.hpp>
#include <kiln/tensor.hpp>
#include <kiln/train/learner.hpp>
