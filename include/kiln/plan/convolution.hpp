#pragma once

#include <algorithm>

#include <kiln/net/graph.hpp>
#include <kiln/plan/target.hpp>

/// The geometry of convolution kernels, and the register tiles chosen from it.
namespace kiln::detail {

/// Each output gathers its inputs through a window. In the direct form, the window slides over the input. In the
/// transposed form it slides over the output: that is `conv_transpose`, and the input gradient of `conv`.
struct convolution {
    shape in;
    shape out;
    detail::window window;
    int groups = 1;
    bool transposed = false;
    bool has_tight_input = false;  // its input's channels are not padded to whole vectors

    [[nodiscard]] constexpr index input_pitch(const target& cpu) const {
        return has_tight_input ? in.channels : cpu.pixel_floats(in.channels);
    }
    /// At stride 1, the transposed form is the direct one with flipped taps and this padding.
    [[nodiscard]] constexpr int pad_before(const window_axis& axis) const {
        return transposed ? axis.kernel - 1 - axis.pad : axis.pad;
    }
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

/// What a gathering kernel is generated from. It leaves out the map's size, so that more layers share a kernel.
/// A register tile is `tile` of a pixel's output vectors, for up to `tile_pixels()` pixels.
struct gather_shape {
    target cpu;
    int inputs = 0;  // channels
    int outputs = 0;
    int groups = 1;
    int kernel_height = 1;
    int kernel_width = 1;
    int column_spacing = 1;
    index input_pitch = 0;  // floats between pixels
    int tile = 1;
    int depth = 1;  // input channels that a tile reads at each tap

    /// One input channel for each output channel: each vector of a tile reads its own input.
    [[nodiscard]] constexpr bool is_depthwise() const { return groups > 1 && inputs == groups && outputs == groups; }
    [[nodiscard]] constexpr int group_inputs() const { return inputs / groups; }
    [[nodiscard]] constexpr int group_outputs() const { return outputs / groups; }

    /// Vectors are tiled in runs. With samples in the lanes a run is a group. With channels there, a tile may span
    /// groups: it reads the inputs of them all, and the weights between different groups are zero.
    [[nodiscard]] constexpr int runs() const { return cpu.has_sample_lanes() && !is_depthwise() ? groups : 1; }
    [[nodiscard]] constexpr int run_vectors() const { return cpu.pixel_vectors(outputs) / runs(); }
    [[nodiscard]] constexpr int run_tiles() const { return divide_up(run_vectors(), tile); }
    [[nodiscard]] constexpr int tiles() const { return runs() * run_tiles(); }
    [[nodiscard]] constexpr int first_vector(int number) const {
        return runs() == 1 ? number * tile : (number / run_tiles() * run_vectors()) + (number % run_tiles() * tile);
    }
    /// Fewer than `tile` at a ragged end of a run.
    [[nodiscard]] constexpr int vectors_in(int number) const {
        return std::min(tile, run_vectors() - (number % run_tiles() * tile));
    }
    [[nodiscard]] constexpr int first_input(int number) const {
        if (groups == 1) return 0;
        return std::min(first_vector(number) * cpu.vector_channels() / group_outputs() * group_inputs(),
                        inputs - depth);
    }

    /// Packed weights are [tile][tap][input channel][output channel of the tile].
    [[nodiscard]] constexpr int tile_channels() const { return tile * cpu.vector_channels(); }
    [[nodiscard]] constexpr index tile_weights() const {
        return index{kernel_height} * kernel_width * depth * tile_channels();
    }
    [[nodiscard]] constexpr index packed_weights() const { return tile_weights() * tiles(); }

    /// Each pixel also takes a register for its address, hence the limit of 8.
    [[nodiscard]] constexpr int tile_pixels() const {
        return cpu.has_sample_lanes() ? 3 : std::min(cpu.accumulators() / tile, 8);
    }
    /// Where few pixels are left, this many tiles run side by side to fill the registers.
    [[nodiscard]] constexpr int tiles_together(int pixels) const {
        int together = 1;
        const int room = std::min(cpu.accumulators() / pixels, 8);
        while (!cpu.has_sample_lanes() && groups == 1 && run_vectors() % (2 * together * tile) == 0 &&
               2 * together * tile <= room)
            together *= 2;
        return together;
    }
    /// The tiles whose weights stay in the L2 cache while pixels pass.
    [[nodiscard]] constexpr index panel() const {
        constexpr index cache_floats = index{24} * 1024;
        return std::max<index>(1, cache_floats / (tile_weights() * tiles_together(1))) * tiles_together(1);
    }
};

constexpr gather_shape plan_gather(const convolution& conv, const target& cpu) {
    gather_shape made{cpu,
                      conv.in.channels,
                      conv.out.channels,
                      conv.groups,
                      conv.window.rows.kernel,
                      conv.window.columns.kernel,
                      tap_spacing(conv.window.columns, conv.transposed),
                      conv.input_pitch(cpu)};
    made.depth = made.group_inputs();
    const int vectors = made.run_vectors();
    if (cpu.has_sample_lanes()) {
        made.tile = best_tile(vectors, cpu.accumulators() / made.tile_pixels(), made.tile_pixels());
    } else if (made.groups > 1 && !made.is_depthwise()) {
        made.tile = made.group_outputs() % (2 * cpu.lanes) == 0 ? 2 : 1;
        const int width = made.tile_channels();
        const bool is_aligned = made.group_outputs() % width == 0 || width % made.group_outputs() == 0;
        made.depth *= std::min(divide_up(width, made.group_outputs()) + (is_aligned ? 0 : 1), made.groups);
    } else {
        const int usual = cpu.accumulators() / 6;
        made.tile = vectors % usual != 0 && vectors % 3 == 0 ? 3 : std::min(vectors, usual);
    }
    return made;
}

}  // namespace kiln::detail
