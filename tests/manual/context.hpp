#pragma once

#include <csignal>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <kiln/images.hpp>
#include <kiln/kiln.hpp>
#include <kiln/report.hpp>
#include <kiln/zoo.hpp>

/// What the manual's fragments use without declaring it. Nothing is linked, so nothing is defined.
namespace manual {

using namespace kiln;

/// One small network stands for all, since each takes seconds to compile.
using digits = network<input<1, 28, 28>, seq<conv<10, kernel<28>>>, flatten>;
using my_net = digits;

extern model<digits> net;
extern split<samples<>> data;
extern learner<digits, split<samples<>>, cross_entropy> learn;
extern predictor<digits> predict;

extern std::span<const float> images;
extern std::span<const int> labels;
extern std::span<float> logits;
extern std::vector<std::pair<std::vector<float>, std::vector<int>>> batches;
extern const tensor<1, 28, 28> image;

extern std::span<const std::uint8_t> bytes;
extern int height, width, row_stride;

}  // namespace manual
