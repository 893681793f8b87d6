#pragma once

#include <algorithm>

#include <kiln/plan/convolution.hpp>

namespace kiln::detail {

/// How a weight gradient sums over pixels and samples.
enum class reduction : std::uint8_t {
    dot,        // samples lane by lane, and across the lanes at the end: for few output channels
    outer,      // the output's gradient is copied so that its channels lie in the lanes, and inputs are broadcast
    depthwise,  // lane by lane, each channel with itself
};

/// What a weight-gradient kernel is generated from.
struct reduction_shape {
    index input_pitch = 0;  // floats between pixels
    target cpu;
    int inputs = 0;  // channels
    int outputs = 0;
    int groups = 1;
    int column_stride = 1;
    int input_tile = 1;   // channels
    int output_tile = 1;  // channels; if depthwise, vectors
    reduction method{};   // last: see `target`

    [[nodiscard]] constexpr int group_inputs() const { return inputs / groups; }
    [[nodiscard]] constexpr int group_outputs() const { return outputs / groups; }
    /// Sums are [tap][input channel of the group][group][output channel of the group, padded to this].
    [[nodiscard]] constexpr int group_pitch() const {
        return method == reduction::outer ? round_up(group_outputs(), output_tile) : group_outputs();
    }
    [[nodiscard]] constexpr index pitch() const {
        return round_up<index>(index{group_pitch()} * groups, cpu.vector_channels());
    }
    [[nodiscard]] constexpr index output_pitch() const { return cpu.pixel_floats(outputs); }
};

/// `conv` is in the direct form.
constexpr reduction_shape plan_reduction(const convolution& conv, const target& cpu) {
    reduction_shape made{conv.input_pitch(cpu), cpu,         conv.in.channels,
                         conv.out.channels,     conv.groups, conv.window.columns.stride};
    if (made.groups > 1 && made.group_inputs() == 1 && made.group_outputs() == 1) {
        made.method = reduction::depthwise;
        made.output_tile = best_tile(cpu.pixel_vectors(made.outputs), 8, 1);
    } else if (!cpu.has_sample_lanes() || (made.group_outputs() > cpu.lanes && cpu.lanes >= 4)) {
        made.method = reduction::outer;
        const bool is_wide = made.group_inputs() <= 3 && made.group_outputs() % (4 * cpu.lanes) == 0;
        const int vectors = is_wide ? 4 : std::min(divide_up(made.group_outputs(), cpu.lanes), 2);
        made.output_tile = vectors * cpu.lanes;
        made.input_tile = best_tile(made.group_inputs(), cpu.accumulators() / vectors, vectors);
    } else {
        made.method = reduction::dot;
        made.input_tile = best_tile(made.group_inputs(), 3, std::min(made.group_outputs(), 4));
        made.output_tile = best_tile(made.group_outputs(), cpu.accumulators() / made.input_tile, made.input_tile);
    }
    return made;
}

}  // namespace kiln::detail
