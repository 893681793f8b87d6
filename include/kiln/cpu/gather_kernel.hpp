#pragma once

#include <algorithm>

#include <kiln/cpu/steps.hpp>
#include <kiln/cpu/tile.hpp>

/// The main loop of a convolution and of its input gradient, with samples in the lanes and weights broadcast.
namespace kiln::cpu::inline KILN_ISA {

/// Output pixels, of any blocks, that have the same taps inside the input.
struct strip {
    static constexpr int capacity = 32 * detail::tile_pixels;

    const float* weights;  // of the first tile, from the first tap
    index row_pitch;       // floats between the inputs of two rows of taps
    int tap_rows;
    int tap_columns;
    int size;
    const float* inputs[capacity];  // under the first tap
    index outputs[capacity];        // offsets
};

/// Pixels [first, first + N) of a strip, for one tile of output channels.
template <detail::gather_shape Shape, int N, class Epilogue>
HWY_INLINE void gather_tile(const strip& pixels, int first, int number, const Epilogue& steps, int live_lanes) {
    constexpr int width = Shape.tile;
    constexpr index depth = Shape.group_inputs();
    constexpr bool is_ragged = Shape.run_outputs() % width != 0;
    // Neighbouring taps are then one run of channels.
    constexpr bool is_contiguous = Shape.groups == 1 && Shape.column_spacing == 1;
    const int run = Shape.runs() == 1 ? 0 : number / Shape.run_tiles();
    const int in_run = (number - (run * Shape.run_tiles())) * width;

    const float* inputs[N];
    KILN_UNROLL
    for (int i = 0; i < N; ++i)
        inputs[i] = pixels.inputs[first + i] + ((Shape.is_depthwise() ? in_run : run * depth) * lanes);
    const int tap_rows = pixels.tap_rows;
    const int pieces = is_contiguous ? 1 : pixels.tap_columns;
    const index length = (is_contiguous ? pixels.tap_columns : 1) * depth * lanes;
    const float* row_weights = pixels.weights + (number * Shape.tile_weights());

    tile<width, N> sums;
    KILN_ROLLED
    for (int row = 0; row < tap_rows; ++row, row_weights += Shape.kernel_width * depth * width) {
        const float* weights = row_weights;
        KILN_ROLLED
        for (int piece = 0; piece < pieces; ++piece) {
            index at = (row * pixels.row_pitch) + (index{piece} * Shape.column_spacing * Shape.inputs * lanes);
            const index end = at + length;
            KILN_ROLLED
            for (; at < end; at += lanes, weights += width) {
                if constexpr (Shape.is_depthwise()) {
                    KILN_UNROLL
                    for (int c = 0; c < width; ++c) {
                        if (is_ragged && in_run + c >= Shape.outputs) break;
                        KILN_UNROLL
                        for (int i = 0; i < N; ++i)
                            sums.sums[c][i] =
                                hn::MulAdd(load(inputs[i] + at + (c * lanes)), splat(weights[c]), sums.sums[c][i]);
                    }
                } else {
                    vec held[N];
                    KILN_UNROLL
                    for (int i = 0; i < N; ++i) held[i] = load(inputs[i] + at);
                    sums.template add_products<1, true>(held, weights);
                }
            }
        }
    }

    site<N, Shape.outputs> here{{}, (index{run} * Shape.run_outputs()) + in_run, first == 0, live_lanes};
    KILN_UNROLL
    for (int i = 0; i < N; ++i) here.offsets[i] = pixels.outputs[first + i];
    KILN_UNROLL
    for (int c = 0; c < width; ++c, ++here.channel)
        if (!is_ragged || in_run + c < Shape.run_outputs()) steps.forwards(sums.sums[c], here);
}

template <detail::gather_shape Shape, int N, class Epilogue>
HWY_INLINE void gather_tiles(const strip& pixels, int first, detail::range tiles, const Epilogue& steps,
                             int live_lanes) {
    KILN_ROLLED
    for (index number = tiles.first; number < tiles.last; ++number)
        gather_tile<Shape, N>(pixels, first, static_cast<int>(number), steps, live_lanes);
}

template <detail::gather_shape Shape, class Epilogue>
void gather_kernel(const strip& pixels, const step_arguments& arguments) {
    static_assert(detail::tile_pixels == 3);
    // The weights of a panel of tiles stay in the L2 cache while all the strip's pixels pass.
    constexpr index panel = std::max<index>(1, 32 * 1024 / Shape.tile_weights());
    constexpr index all_tiles = Shape.tiles();
    const Epilogue steps{arguments.steps};
    const int live_lanes = arguments.live_lanes;
    KILN_ROLLED
    for (index start = 0; start < all_tiles; start += panel) {
        const detail::range tiles{start, std::min<index>(start + panel, all_tiles)};
        KILN_ROLLED
        for (int first = 0; first < pixels.size;) {
            const int left = pixels.size - first;
            if (left == 1) {
                gather_tiles<Shape, 1>(pixels, first, tiles, steps, live_lanes);
                first += 1;
            } else if (left == 2 || left == 4) {
                gather_tiles<Shape, 2>(pixels, first, tiles, steps, live_lanes);
                first += 2;
            } else {
                gather_tiles<Shape, 3>(pixels, first, tiles, steps, live_lanes);
                first += 3;
            }
        }
    }
    steps.end_strip(pixels.size, live_lanes);
}

using gather_function = void (*)(const strip&, const step_arguments&);

}  // namespace kiln::cpu::inline KILN_ISA
