#pragma once

#include <span>

#include <kiln/run/inference_engine.hpp>
#include <kiln/run/model.hpp>

namespace kiln {

struct predictor_options {
    int threads = 0;  // 0: all cores
};

inline namespace KILN_ISA {

/// The memory of a `predictor` with one thread: packed weights and scratch. Its bookkeeping adds under 1 KB a layer.
template <network_type Net>
inline constexpr std::int64_t inference_bytes =
    cpu::inference_floats(detail::graph_of<Net>, detail::inference_plan<Net>.view()) * sizeof(float);

/// Runs a model. It packs its own copy of the weights when it is made, so later changes to the model do not reach it.
/// One call at a time: give each thread of yours a copy.
template <network_type Net>
class predictor {
  public:
    explicit predictor(const model<Net>& net, predictor_options options = {})
        : engine_(cpu::inference_program<Net>(), net.state(), options.threads) {}

    /// Any number of images, [image][channel][row][column] and not normalised -> their outputs, in the same order.
    void operator()(std::span<const float> images, std::span<float> outputs) { engine_.predict(images, outputs); }

    /// For kiln's own use.
    [[nodiscard]] cpu::inference_engine& engine() { return engine_; }

  private:
    cpu::inference_engine engine_;
};

}  // namespace KILN_ISA
}  // namespace kiln
