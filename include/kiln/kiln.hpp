#pragma once

/// Declare, train and predict; IDX and CIFAR data, safetensors. Image files are in kiln/images.hpp.

#include <kiln/net.hpp>
// The rest.
#include <kiln/data/cifar.hpp>
#include <kiln/data/mnist.hpp>
#include <kiln/expr/scalar.hpp>
#include <kiln/io/pretrained.hpp>
#include <kiln/predict.hpp>
#include <kiln/report/summary.hpp>
#include <kiln/tensor.hpp>
#include <kiln/train/learner.hpp>
#include <kiln/train/trackers.hpp>
