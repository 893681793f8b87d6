#pragma once

#include <algorithm>

#include <kiln/cpu/steps.hpp>
#include <kiln/cpu/tile.hpp>
#include <kiln/plan/convolution.hpp>

/// The main loop of a convolution and of its input gradient. With samples in the lanes it broadcasts weights; with
/// channels there, inputs.
namespace kiln::cpu::inline KILN_ISA {

/// Output pixels, of any blocks, that have the same taps inside the input.
struct strip {
    static constexpr int capacity = 96;

    const float* weights;   // of tile 0, from the first tap
    const float* upcoming;  // weights to prefetch meanwhile, or null
    detail::range tiles;
    index row_pitch;  // floats between the inputs of two rows of taps
    int tap_rows;
    int tap_columns;
    int size;
    const float* input;
    index inputs[capacity];  // offsets, under the first tap
    index outputs[capacity];
};

/// Walks through memory a little at each turn of an inner loop, so that it is in the cache when its time comes.
struct prefetcher {
    std::uintptr_t next;
    std::uintptr_t step;

    HWY_INLINE void advance() {
        prefetch(next);
        next += step;
    }
};

/// Whether the weights are too many to stay in the cache between calls.
constexpr bool streams_weights(const detail::gather_shape& shape) { return !shape.is_depthwise() && shape.depth >= 64; }

/// Pixels [first, first + N) of a strip, for the tile `number` and those that run together with it.
template <detail::gather_shape Shape, int N, class Epilogue>
HWY_INLINE void gather_tile(const strip& pixels, int first, int number, const Epilogue& steps, int live_lanes,
                            prefetcher& ahead) {
    constexpr int width = Shape.tile * Shape.tiles_together(N);
    constexpr bool has_sample_lanes = Shape.cpu.has_sample_lanes();
    constexpr index input_step = Shape.cpu.block_samples();
    constexpr index weight_step = Shape.tile_channels();
    constexpr index tile_weights = Shape.tile_weights();
    // Neighbouring taps are then one run of channels.
    constexpr bool is_contiguous =
        Shape.groups == 1 && Shape.column_spacing == 1 && Shape.input_pitch == Shape.inputs * input_step;
    constexpr bool has_one_tap = Shape.kernel_height == 1 && Shape.kernel_width == 1;
    const int vectors = Shape.run_vectors() % Shape.tile == 0 ? width : Shape.vectors_in(number);

    const float* inputs[N];
    KILN_UNROLL
    for (int i = 0; i < N; ++i)
        inputs[i] = pixels.input + pixels.inputs[first + i] + (Shape.first_input(number) * input_step);
    const int tap_rows = pixels.tap_columns > 0 ? pixels.tap_rows : 0;
    const int pieces = is_contiguous || has_one_tap ? 1 : pixels.tap_columns;
    const index length = input_step * Shape.depth * (is_contiguous && !has_one_tap ? pixels.tap_columns : 1);
    const float* row_weights = pixels.weights + (number * tile_weights);

    tile<width, N> sums;
    KILN_ROLLED
    for (int row = 0; row < tap_rows; ++row, row_weights += weight_step * Shape.depth * Shape.kernel_width) {
        const float* weights = row_weights;
        const auto weight = [&](int v) KILN_INLINE_LAMBDA {
            const float* at = weights + (v / Shape.tile * tile_weights) + (v % Shape.tile * (weight_step / Shape.tile));
            return has_sample_lanes ? splat(*at) : load(at);
        };
        KILN_ROLLED
        for (int piece = 0; piece < pieces; ++piece) {
            index at = (row * pixels.row_pitch) + (Shape.input_pitch * Shape.column_spacing * piece);
            const index end = at + length;
            KILN_ROLLED
            for (; at != end; at += input_step, weights += weight_step) {
                if constexpr (Shape.is_depthwise()) {
                    KILN_UNROLL
                    for (int v = 0; v < width; ++v) {
                        if (v >= vectors) break;
                        const vec factor = weight(v);
                        KILN_UNROLL
                        for (int i = 0; i < N; ++i)
                            sums.sums[v][i] =
                                hn::MulAdd(load(inputs[i] + at + (v * index{lanes})), factor, sums.sums[v][i]);
                    }
                } else {
                    if constexpr (streams_weights(Shape)) ahead.advance();
                    sums.add_products(weight, [&](int i) KILN_INLINE_LAMBDA {
                        return has_sample_lanes ? load(inputs[i] + at) : splat(inputs[i][at]);
                    });
                }
            }
        }
        if (Shape.kernel_height == 1 && row == 0) break;  // without `row`, GCC 16 warns that this is no loop
    }

    site<N, Shape.outputs, Shape.cpu.layout> here{{}, Shape.first_vector(number), first == 0, live_lanes};
    KILN_UNROLL
    for (int i = 0; i < N; ++i) here.offsets[i] = pixels.outputs[first + i];
    KILN_UNROLL
    for (int v = 0; v < width; ++v, ++here.vector)
        if (v < vectors) steps.forwards(sums.sums[v], here);
}

/// Takes N pixels of the strip through a panel of tiles, or fewer where that suits what is left. Returns how many.
template <detail::gather_shape Shape, int N, class Epilogue>
HWY_INLINE int gather_pixels(const strip& pixels, int first, detail::range tiles, const Epilogue& steps, int live_lanes,
                             prefetcher& ahead) {
    if constexpr (N > 1) {
        constexpr int fewer = N > 6 ? 4 : std::min(N - 1, 3);
        const int left = pixels.size - first;
        // A pixel left on its own is slow.
        if (left < N || (left == N + 1 && N > 2))
            return gather_pixels<Shape, fewer>(pixels, first, tiles, steps, live_lanes, ahead);
    }
    constexpr int together = Shape.tiles_together(N);
    KILN_ROLLED
    for (index number = tiles.first; number < tiles.last; number += together)
        gather_tile<Shape, N>(pixels, first, static_cast<int>(number), steps, live_lanes, ahead);
    return N;
}

template <detail::gather_shape Shape, class Epilogue>
void gather_kernel(const strip& pixels, const step_arguments& arguments) {
    constexpr index panel = Shape.panel();
    constexpr int most = Shape.tile_pixels();
    const Epilogue steps{arguments.steps};
    const int live_lanes = arguments.live_lanes;
    const detail::range all = pixels.tiles;
    KILN_ROLLED
    for (index start = all.first; start < all.last; start += panel) {
        const detail::range tiles{start, std::min(start + panel, all.last)};
        // The next panel is fetched at the pace at which this one is finished.
        const float* next =
            tiles.last < all.last ? pixels.weights + (tiles.last * Shape.tile_weights()) : pixels.upcoming;
        const int rounds = detail::divide_up(pixels.size, most);
        prefetcher ahead{reinterpret_cast<std::uintptr_t>(next == nullptr ? pixels.weights : next),
                         next == nullptr || !streams_weights(Shape)
                             ? 0
                             : detail::divide_up<std::uintptr_t>(Shape.tile_channels() * sizeof(float), rounds)};
        KILN_ROLLED
        for (int first = 0; first < pixels.size;)
            first += gather_pixels<Shape, most>(pixels, first, tiles, steps, live_lanes, ahead);
    }
    steps.end_strip(pixels.size, live_lanes);
}

using gather_function = void (*)(const strip&, const step_arguments&);

}  // namespace kiln::cpu::inline KILN_ISA
