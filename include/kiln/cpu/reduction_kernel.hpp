#pragma once

#include <algorithm>

#include <kiln/cpu/tile.hpp>
#include <kiln/plan/reduction.hpp>

/// The main loop of a weight gradient: for one tap, sums[in][out] += x[in] * g[out] over pixels and samples.
namespace kiln::cpu::inline KILN_ISA {

/// A box of output pixels, and the inputs under one tap of each.
struct patch {
    struct walk {
        const float* first;
        index block_pitch;
        index row_pitch;
    };

    walk input;
    walk gradient;
    index gradient_tile_pitch;  // copied gradients are [output tile][pixel][sample][channel of the tile]
    int blocks;
    int rows;
    int columns;
    float* sums;  // of this tap
};

/// Calls visit(input, gradient) at each pixel.
template <index InputStep, index GradientStep, class Visitor>
HWY_INLINE void for_each_pixel(const patch& box, index input_offset, index gradient_offset, Visitor visit) {
    KILN_ROLLED
    for (int block = 0; block < box.blocks; ++block) {
        const float* input_row = box.input.first + input_offset + (block * box.input.block_pitch);
        const float* gradient_row = box.gradient.first + gradient_offset + (block * box.gradient.block_pitch);
        KILN_ROLLED
        for (int row = 0; row < box.rows; ++row) {
            const float* input = input_row + (row * box.input.row_pitch);
            const float* gradient = gradient_row + (row * box.gradient.row_pitch);
            KILN_ROLLED
            for (int column = 0; column < box.columns; ++column)
                visit(input + (column * InputStep), gradient + (column * GradientStep));
        }
    }
}

/// Tiles cover a count that they do not divide by moving the last one back; `repeats` of its channels are done already.
struct tile_place {
    int first;
    int repeats;
};

template <int Count, int Size>
HWY_INLINE tile_place place_tile(int wanted) {
    if constexpr (Count % Size == 0) return {wanted, 0};
    const int first = std::min(wanted, Count - Size);
    return {first, wanted - first};
}

template <detail::reduction_shape Shape>
HWY_INLINE void reduce_outer(const patch& box, int group, tile_place in, int output) {
    constexpr int held_vectors = Shape.output_tile / lanes;
    const index number = ((index{group} * Shape.group_pitch()) + output) / Shape.output_tile;
    constexpr index samples = Shape.cpu.block_samples();
    tile<Shape.input_tile, held_vectors> sums;
    for_each_pixel<Shape.column_stride * Shape.input_pitch, Shape.output_tile * samples>(
        box, ((index{group} * Shape.group_inputs()) + in.first) * samples, number * box.gradient_tile_pitch,
        [&](const float* input, const float* gradient) KILN_INLINE_LAMBDA {
            _Pragma("GCC unroll 2") for (int sample = 0; sample < samples; ++sample) {
                sums.add_products([&](int i) KILN_INLINE_LAMBDA { return splat(input[(i * samples) + sample]); },
                                  [&](int h) KILN_INLINE_LAMBDA {
                                      return load(gradient + (index{sample} * Shape.output_tile) + (index{h} * lanes));
                                  });
            }
        });
    float* to = box.sums + (in.first * Shape.pitch()) + (number * Shape.output_tile);
    KILN_UNROLL
    for (int i = 0; i < Shape.input_tile; ++i) {
        if (i < in.repeats) continue;
        KILN_UNROLL
        for (int h = 0; h < held_vectors; ++h) add_to(to + (i * Shape.pitch()) + (index{h} * lanes), sums.sums[i][h]);
    }
}

template <detail::reduction_shape Shape>
HWY_INLINE void reduce_dot(const patch& box, index first_input, index first_output, tile_place in, tile_place out) {
    constexpr bool is_depthwise = Shape.method == detail::reduction::depthwise;
    tile<Shape.output_tile, Shape.input_tile> sums;
    for_each_pixel<Shape.column_stride * Shape.input_pitch, Shape.output_pitch()>(
        box, first_input * lanes, first_output * lanes,
        [&](const float* input, const float* gradient) KILN_INLINE_LAMBDA {
            if constexpr (is_depthwise) {
                KILN_UNROLL
                for (int c = 0; c < Shape.output_tile; ++c)
                    sums.sums[c][0] = hn::MulAdd(load(input + (index{c} * lanes)), load(gradient + (index{c} * lanes)),
                                                 sums.sums[c][0]);
            } else {
                sums.add_products([&](int o) KILN_INLINE_LAMBDA { return load(gradient + (index{o} * lanes)); },
                                  [&](int i) KILN_INLINE_LAMBDA { return load(input + (index{i} * lanes)); });
            }
        });
    float* to = box.sums + (in.first * Shape.pitch()) + (first_output * Shape.cpu.vector_channels());
    KILN_UNROLL
    for (int i = 0; i < Shape.input_tile; ++i) KILN_UNROLL
    for (int o = 0; o < Shape.output_tile; ++o) {
        if (i < in.repeats || o < out.repeats) continue;
        if constexpr (Shape.cpu.has_sample_lanes()) {
            to[(i * Shape.pitch()) + o] += sum_of_lanes(sums.sums[o][i]);
        } else {
            add_to(to + (index{o} * lanes), sums.sums[o][i]);
        }
    }
}

template <detail::reduction_shape Shape>
void reduction_kernel(const patch& shared_box) {
    const patch box = shared_box;
    if constexpr (Shape.method == detail::reduction::depthwise) {
        constexpr int vectors = Shape.cpu.pixel_vectors(Shape.outputs);
        KILN_ROLLED
        for (int vector = 0; vector < vectors; vector += Shape.output_tile) {
            const tile_place out = place_tile<vectors, Shape.output_tile>(vector);
            reduce_dot<Shape>(box, out.first, out.first, {0, 0}, out);
        }
    } else {
        constexpr int inputs = Shape.group_inputs();
        constexpr int outputs = Shape.group_outputs();
        KILN_ROLLED
        for (int group = 0; group < Shape.groups; ++group) {
            KILN_ROLLED
            for (int output = 0; output < outputs; output += Shape.output_tile) {
                KILN_ROLLED
                for (int input = 0; input < inputs; input += Shape.input_tile) {
                    const tile_place in = place_tile<inputs, Shape.input_tile>(input);
                    if constexpr (Shape.method == detail::reduction::outer) {
                        reduce_outer<Shape>(box, group, in, output);
                    } else {
                        const tile_place out = place_tile<outputs, Shape.output_tile>(output);
                        reduce_dot<Shape>(box, (index{group} * inputs) + in.first, (index{group} * outputs) + out.first,
                                          in, out);
                    }
                }
            }
        }
    }
}

using reduction_function = void (*)(const patch&);

}  // namespace kiln::cpu::inline KILN_ISA
