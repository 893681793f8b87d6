#pragma once

#include "../context.hpp"

/// Stands for the header that import_onnx writes in docs/onnx.md.
using resnet18 = manual::digits;
