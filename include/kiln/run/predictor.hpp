#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <kiln/cpu/resize.hpp>
#include <kiln/run/inference_engine.hpp>
#include <kiln/run/model.hpp>

namespace kiln {

struct predictor_options {
    int threads = 0;  // 0: all cores
};

namespace cpu::inline KILN_ISA {

/// Of both programs together.
template <class Net>
constexpr inference_memory memory_of() {
    inference_memory both;
    if constexpr (detail::is_valid<Net>) {
        both = measure_memory(outline<Net, layout::channel_lanes, false>);
        if constexpr (wants_batch_program(detail::graph_of<Net>)) {
            const inference_memory by_batch = measure_memory(outline<Net, layout::sample_lanes, false>);
            both.weights += by_batch.weights;
            both.maps = std::max(both.maps, by_batch.scratch() - both.workspace);
        }
    }
    return both;
}

}  // namespace cpu::inline KILN_ISA

inline namespace KILN_ISA {

/// The scratch that one thread needs to predict, with room to align it.
template <network_type Net>
inline constexpr std::size_t scratch_bytes =
    (cpu::memory_of<Net>().scratch() + detail::round_up(detail::graph_of<Net>.input.size(), detail::floats_per_line) +
     detail::floats_per_line) *
    sizeof(float);

/// The memory of a `predictor` with one thread: packed weights and scratch. Its bookkeeping adds under 2 KB a layer.
template <network_type Net>
inline constexpr std::int64_t inference_bytes =
    static_cast<std::int64_t>((cpu::memory_of<Net>().weights * sizeof(float)) + scratch_bytes<Net>);

/// Runs a model. It packs its own copy of the weights when it is made, so later changes to the model do not reach it;
/// after that it allocates nothing. Copies share the packed weights.
template <network_type Net>
class predictor {
  public:
    explicit predictor(const model<Net>& net, predictor_options options = {})
        : engine_(cpu::inference_program<Net>(), net.state(), options.threads) {}

    /// Any number of images, [image][channel][row][column] and not normalised -> their outputs, in the same order.
    /// One call at a time.
    void operator()(std::span<const float> images, std::span<float> outputs) { engine_.predict(images, outputs); }

    /// The same on the calling thread alone, in `scratch_bytes<Net>` of the caller's. Any number of threads may call
    /// this at once, each with its own scratch.
    void operator()(std::span<const float> images, std::span<float> outputs, std::span<std::byte> scratch) const {
        engine_.predict(images, outputs, engine_.aligned(scratch));
    }

    /// One picture, which is fitted to the network's input. That input must be grey or RGB.
    void operator()(const frame& picture, std::span<float> outputs) {
        engine_.predict(fitted(picture, engine_.scratch_of(0)), outputs);
    }
    void operator()(const frame& picture, std::span<float> outputs, std::span<std::byte> scratch) const {
        engine_.predict(fitted(picture, engine_.aligned(scratch)), outputs, engine_.aligned(scratch));
    }

    /// For kiln's own use.
    [[nodiscard]] cpu::inference_engine& engine() { return engine_; }

  private:
    std::span<float> fitted(const frame& picture, float* scratch) const {
        constexpr shape input = detail::graph_of<Net>.input;
        static_assert(input.channels == 1 || input.channels == 3,
                      "kiln: a frame needs a network whose input has 1 or 3 channels.");
        const std::span<float> image = engine_.spare_image(scratch);
        cpu::resize(picture, input, image.data());
        return image;
    }

    cpu::inference_engine engine_;
};

}  // namespace KILN_ISA
}  // namespace kiln
