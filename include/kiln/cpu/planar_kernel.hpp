#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include <kiln/cpu/extreme.hpp>
#include <kiln/cpu/steps.hpp>
#include <kiln/cpu/tile.hpp>
#include <kiln/plan/planar.hpp>

/// The main loop of a convolution or pool with pixels in the lanes: weights are broadcast.
namespace kiln::cpu::inline KILN_ISA {

/// A box of one group's outputs, whose inputs have been copied as `planar_plan` says.
struct planar_box {
    const float* input;
    const float* weights;     // of all channels, in PyTorch's layout
    std::uintptr_t upcoming;  // where the next box's inputs start in the map
    index first_channel;
    index output;  // the offset of its first pixel, in channel 0
    index rows;    // at least a tile's
    index columns;
};

/// Of a tile's vector `i`, in a map whose rows are `row_pitch` apart. A row's last vector ends with the row.
constexpr index offset_in_tile(const detail::planar_plan& plan, int i, index row_pitch) {
    return (i / plan.tile_vectors * row_pitch) +
           std::min<index>(index{i % plan.tile_vectors} * lanes, plan.tile_columns() - lanes);
}

/// Of a column of taps, in the copied inputs.
template <detail::planar_plan Plan>
HWY_INLINE index offset_of_column(index column) {
    constexpr index phase_pitch = Plan.phase_pitch();
    const auto x = static_cast<std::uint32_t>(column * Plan.conv.window.columns.dilation);
    return (x % Plan.conv.window.columns.stride * phase_pitch) + (x / Plan.conv.window.columns.stride);
}

/// One input channel's taps. Each load serves all the tile's channels.
template <detail::planar_plan Plan, int Channels, int N>
HWY_INLINE void add_taps(tile<Channels, N>& sums, const float* input, const float* weights) {
    constexpr detail::window slides = Plan.conv.window;
    constexpr index row_pitch = Plan.row_pitch();
    constexpr index depth = Plan.depth();
    KILN_ROLLED
    for (int row = 0; row < slides.rows.kernel; ++row, input += row_pitch * slides.rows.dilation) {
        KILN_ROLLED
        for (int column = 0; column < slides.columns.kernel; ++column, ++weights) {
            const float* first = input + offset_of_column<Plan>(column);
            sums.add_products(
                [&](int out) KILN_INLINE_LAMBDA { return splat(weights[out * depth]); },
                [&](int i) KILN_INLINE_LAMBDA {
                    return load(first + offset_in_tile(Plan, i, row_pitch * Plan.conv.window.rows.stride));
                });
        }
    }
}

/// The same for a tile of one channel: each load serves all the tile's rows whose windows cover it.
template <detail::planar_plan Plan, int N>
HWY_INLINE void add_taps_by_row(tile<1, N>& sums, const float* input, const float* weights) {
    constexpr detail::window slides = Plan.conv.window;
    constexpr index row_pitch = Plan.row_pitch();
    constexpr index rows = Plan.input_rows(Plan.tile_rows);
    KILN_ROLLED
    for (int column = 0; column < slides.columns.kernel; ++column, ++weights) {
        const float* first = input + offset_of_column<Plan>(column);
        KILN_UNROLL
        for (index y = 0; y < rows; ++y) {
            KILN_UNROLL
            for (int v = 0; v < Plan.tile_vectors; ++v) {
                const vec value = load_once(first + (y * row_pitch) + offset_in_tile(Plan, v, 0));
                KILN_UNROLL
                for (int row = 0; row < Plan.tile_rows; ++row) {
                    const index tap = y - (index{row} * slides.rows.stride);
                    if (tap < 0 || tap >= slides.rows.kernel) continue;
                    vec& sum = sums.sums[0][(row * Plan.tile_vectors) + v];
                    sum = hn::MulAdd(value, splat(weights[tap * slides.columns.kernel]), sum);
                }
            }
        }
    }
}

template <detail::planar_plan Plan, int Channels, class Epilogue>
HWY_INLINE void planar_tile(const float* input, const float* weights, index channel, index output,
                            const Epilogue& steps) {
    constexpr int count = Plan.tile_rows * Plan.tile_vectors;
    constexpr detail::window slides = Plan.conv.window;
    constexpr index row_pitch = Plan.row_pitch();
    constexpr index channel_pitch = Plan.channel_pitch();
    constexpr index taps = slides.taps();
    constexpr int inputs = Plan.group_inputs();
    tile<Channels, count> sums;
    if constexpr (Plan.picks()) {
        KILN_UNROLL
        for (int i = 0; i < count; ++i) {
            const float* first = input + offset_in_tile(Plan, i, row_pitch * slides.rows.stride);
            extreme<Plan.op> seen{load(first)};
            for (index tap = 1; tap < taps; ++tap)
                seen.add(load(first + (tap / slides.columns.kernel * row_pitch) +
                              offset_of_column<Plan>(tap % slides.columns.kernel)));
            sums.sums[0][i] = seen.result();
        }
    } else {
        weights += channel * inputs * taps;
        KILN_ROLLED
        for (int c = 0; c < inputs; ++c, input += channel_pitch, weights += taps) {
            if constexpr (Plan.shares_rows()) {
                add_taps_by_row<Plan>(sums, input, weights);
            } else {
                add_taps<Plan>(sums, input, weights);
            }
        }
    }
    planar_site<count, Plan.conv.out> here{{}, channel};
    KILN_UNROLL
    for (int i = 0; i < count; ++i) here.offsets[i] = output + offset_in_tile(Plan, i, Plan.conv.out.width);
    KILN_UNROLL
    for (int out = 0; out < Channels; ++out, ++here.channel) steps.forwards(sums.sums[out], here);
}

/// Fetches the inputs of the tile at this place in the next box, so that copying them does not wait for memory.
template <detail::planar_plan Plan>
HWY_INLINE void prefetch_tile(std::uintptr_t upcoming, index row, index column) {
    constexpr shape in = Plan.conv.in;
    constexpr int down = Plan.conv.window.rows.stride;
    constexpr int across = Plan.conv.window.columns.stride;
    constexpr index cache_floats = index{16} * 1024;
    if constexpr (in.size() > cache_floats) {
        for (index channel = 0; channel < Plan.group_inputs(); ++channel)
            for (index y = 0; y < index{Plan.tile_rows} * down; ++y)
                for (index x = 0; x < Plan.tile_columns() * across; x += detail::floats_per_line)
                    prefetch(upcoming + (sizeof(float) * ((channel * in.pixels()) + (((row * down) + y) * in.width) +
                                                          (column * across) + x)));
    }
}

/// The last tile along an axis is moved back to end with the box, so it stores some values a second time.
template <detail::planar_plan Plan, class Epilogue>
void planar_kernel(const planar_box& shared_box, const step_arguments& arguments) {
    constexpr int whole = Plan.group_outputs() / Plan.tile_channels * Plan.tile_channels;
    constexpr index row_step = Plan.row_pitch() * Plan.conv.window.rows.stride;
    constexpr index width = Plan.tile_columns();
    constexpr index height = Plan.tile_rows;
    const planar_box box = shared_box;
    const Epilogue steps{arguments.steps};
    const index end = box.first_channel + whole;
    KILN_ROLLED
    for (index top = 0; top < box.rows; top += height) {
        const index row = std::min(top, box.rows - height);
        KILN_ROLLED
        for (index left = 0; left < box.columns; left += width) {
            const index column = std::min(left, box.columns - width);
            const float* input = box.input + (row * row_step) + column;
            const index output = box.output + (row * Plan.conv.out.width) + column;
            prefetch_tile<Plan>(box.upcoming, row, column);
            KILN_ROLLED
            for (index channel = box.first_channel; channel != end; channel += Plan.tile_channels)
                planar_tile<Plan, Plan.tile_channels>(input, box.weights, channel, output, steps);
            if constexpr (whole < Plan.group_outputs())
                planar_tile<Plan, Plan.group_outputs() - whole>(input, box.weights, end, output, steps);
        }
    }
}

using planar_function = void (*)(const planar_box&, const step_arguments&);

/// Lane i is from[i * Stride + Phase]. `lanes * Stride` floats must be there.
template <int Stride, int Phase, class Tag = float_tag>
HWY_INLINE vec load_phase(const float* from, Tag tag = {}) {
    if constexpr (Stride == 1) {
        return load(from);
    } else if constexpr (Stride % 2 == 0) {
        constexpr int half = Stride / 2;
        const hn::Vec<Tag> low = load_phase<half, Phase % half>(from);
        const hn::Vec<Tag> high = load_phase<half, Phase % half>(from + (index{half} * lanes));
        return Phase < half ? ConcatEven(tag, high, low) : ConcatOdd(tag, high, low);
    } else {
        return hn::GatherIndex(tag, from + Phase,
                               hn::Iota(hn::RebindToSigned<Tag>{}, 0) * hn::Set(hn::RebindToSigned<Tag>{}, Stride));
    }
}

/// Rows of `Stride * columns` floats become `Stride` phases each. A row takes `Stride * pitch` floats on both sides.
template <int Stride>
void split_phases(const float* from, index rows, index columns, index pitch, float* to) {
    KILN_ROLLED
    for (index start = 0; start < rows * pitch * Stride; start += pitch * Stride) {
        KILN_ROLLED
        for (index x = 0; x < columns; x += lanes) {
            [&]<int... Phase>(std::integer_sequence<int, Phase...>) KILN_INLINE_LAMBDA {
                const vec phases[] = {load_phase<Stride, Phase>(from + start + (x * Stride))...};
                (store(phases[Phase], to + start + (Phase * pitch) + x), ...);
            }(std::make_integer_sequence<int, Stride>{});
        }
    }
}

using split_function = void (*)(const float*, index, index, index, float*);

}  // namespace kiln::cpu::inline KILN_ISA
