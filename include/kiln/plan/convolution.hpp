#pragma once

#include <algorithm>

#include <kiln/net/node.hpp>

/// The geometry of convolution kernels, and the register tiles chosen from it.
namespace kiln::detail {

/// What the plan knows of a processor.
struct target {
    int lanes = 1;  // floats in a vector
    int registers = 16;

    /// What is left when a tile's operands have theirs.
    [[nodiscard]] constexpr int accumulators() const { return registers * 3 / 4; }
};

/// Each output gathers its inputs through a window. In the direct form, the window slides over the input. In the
/// transposed form it slides over the output: that is `conv_transpose`, and the input gradient of `conv`.
struct convolution {
    shape in;
    shape out;
    detail::window window;
    int groups = 1;
    bool transposed = false;

    /// What carries a gradient back through this one. It has the same weights.
    [[nodiscard]] constexpr convolution reversed() const { return {out, in, window, groups, !transposed}; }
    /// The form whose weights are [out][in / groups][kernel height][kernel width], as the model stores them.
    [[nodiscard]] constexpr convolution direct() const { return transposed ? reversed() : *this; }
};

constexpr convolution convolution_of(const node& layer) {
    return {layer.in, layer.out, layer.window, layer.groups, layer.op == operation::conv_transpose};
}

constexpr int common_divisor(int a, int b) { return b == 0 ? a : common_divisor(b, a % b); }

/// How far apart, in the input, the taps of one output are.
constexpr int tap_spacing(const window_axis& axis, bool transposed) {
    return transposed ? axis.dilation / common_divisor(axis.dilation, axis.stride) : axis.dilation;
}

/// The tile size up to `limit` that covers `count` in the fewest cycles, beside `other` in the tile's other direction.
/// Fewer than 8 accumulators cannot hide the latency of a multiply-add.
constexpr int best_tile(int count, int limit, int other) {
    int best = 1;
    index least = 0;
    for (int size = 1; size <= std::min(count, limit); ++size) {
        const index cost = index{divide_up(count, size)} * (std::max(size * other, 8) + 1);
        if (size == 1 || cost < least) {
            best = size;
            least = cost;
        }
    }
    return best;
}

/// Output pixels in a register tile.
inline constexpr int tile_pixels = 3;

/// What a gathering kernel is generated from. It leaves out the map's size, so that more layers share a kernel.
struct gather_shape {
    int inputs = 0;  // channels
    int outputs = 0;
    int groups = 1;
    int kernel_height = 1;
    int kernel_width = 1;
    int column_spacing = 1;
    int tile = 1;  // output channels in a register tile

    /// One input channel for each output channel. Such a tile spans groups.
    [[nodiscard]] constexpr bool is_depthwise() const { return groups > 1 && inputs == groups && outputs == groups; }
    [[nodiscard]] constexpr int group_inputs() const { return inputs / groups; }
    /// Channels that are tiled together, and how many such runs there are.
    [[nodiscard]] constexpr int run_outputs() const { return is_depthwise() ? outputs : outputs / groups; }
    [[nodiscard]] constexpr int runs() const { return outputs / run_outputs(); }
    [[nodiscard]] constexpr int run_tiles() const { return divide_up(run_outputs(), tile); }
    [[nodiscard]] constexpr int tiles() const { return runs() * run_tiles(); }
    /// Packed weights are [tile][tap][input channel of the group][output channel of the tile].
    [[nodiscard]] constexpr index tile_weights() const {
        return index{kernel_height} * kernel_width * group_inputs() * tile;
    }
    [[nodiscard]] constexpr index packed_weights() const { return tile_weights() * tiles(); }
};

constexpr gather_shape plan_gather(const convolution& conv, const target& cpu) {
    gather_shape made{
        conv.in.channels,        conv.out.channels,          conv.groups,
        conv.window.rows.kernel, conv.window.columns.kernel, tap_spacing(conv.window.columns, conv.transposed)};
    made.tile = best_tile(made.run_outputs(), cpu.accumulators() / tile_pixels, tile_pixels);
    return made;
}

/// How a weight gradient sums over samples, which lie in the lanes.
enum class reduction : std::uint8_t {
    dot,        // lane by lane, and across the lanes at the end: for few output channels
    outer,      // the output's gradient is transposed, so that its channels lie in the lanes
    depthwise,  // as `dot`, each channel with itself
};

/// What a weight-gradient kernel is generated from.
struct reduction_shape {
    int inputs = 0;  // channels
    int outputs = 0;
    int groups = 1;
    int column_stride = 1;
    reduction method{};
    int input_tile = 1;  // channels
    int output_tile = 1;

    [[nodiscard]] constexpr int group_inputs() const { return inputs / groups; }
    [[nodiscard]] constexpr int group_outputs() const { return outputs / groups; }
    /// Sums are [tap][input channel of the group][group][output channel of the group, padded to this].
    [[nodiscard]] constexpr int group_pitch() const {
        return method == reduction::outer ? round_up(group_outputs(), output_tile) : group_outputs();
    }
    [[nodiscard]] constexpr index pitch() const { return index{group_pitch()} * groups; }
};

/// `conv` is in the direct form.
constexpr reduction_shape plan_reduction(const convolution& conv, const target& cpu) {
    reduction_shape made{conv.in.channels, conv.out.channels, conv.groups, conv.window.columns.stride};
    if (made.groups > 1 && made.group_inputs() == 1 && made.group_outputs() == 1) {
        made.method = reduction::depthwise;
        made.output_tile = best_tile(made.outputs, 8, 1);
    } else if (made.group_outputs() > cpu.lanes && cpu.lanes >= 4) {
        made.method = reduction::outer;
        made.output_tile = 2 * cpu.lanes;
        made.input_tile = best_tile(made.group_inputs(), cpu.accumulators() / 2, 2);
    } else {
        made.method = reduction::dot;
        made.input_tile = best_tile(made.group_inputs(), 3, std::min(made.group_outputs(), 4));
        made.output_tile = best_tile(made.group_outputs(), cpu.accumulators() / made.input_tile, made.input_tile);
    }
    return made;
}

}  // namespace kiln::detail
