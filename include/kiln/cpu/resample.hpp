#pragma once

#include <algorithm>

#include <kiln/cpu/simd.hpp>
#include <kiln/net/node.hpp>

/// Pools and upsampling: each output pixel comes from a rectangle of input pixels, channel by channel.
namespace kiln::cpu::inline KILN_ISA {

using detail::operation;

/// The inputs of one output along one axis, and their weights in an average.
struct source_span {
    index first;
    index count;
    float first_weight;
    float other_weight;

    [[nodiscard]] float weight(index i) const { return i == 0 ? first_weight : other_weight; }
};

inline source_span source_of(operation op, const detail::window_axis& axis, index inputs, index outputs, index output) {
    const auto even = [](index first, index last, index divisor) {
        const float weight = 1 / static_cast<float>(divisor);
        return source_span{first, last - first, weight, weight};
    };
    if (op == operation::upsample_nearest) return {output / axis.stride, 1, 1, 1};
    if (op == operation::upsample_bilinear) {
        // The output's centre is at (output + 1/2) / factor - 1/2, clamped to the input.
        const index unit = index{2} * axis.stride;
        const index centre = std::max<index>((2 * output) + 1 - axis.stride, 0);
        const float past = static_cast<float>(centre % unit) / static_cast<float>(unit);
        if (centre / unit == inputs - 1) return {inputs - 1, 1, 1, 1};
        return {centre / unit, 2, 1 - past, past};
    }
    if (op == operation::adaptive_avg_pool || op == operation::adaptive_max_pool) {
        const index first = output * inputs / outputs;
        const index last = detail::divide_up((output + 1) * inputs, outputs);
        return even(first, last, last - first);
    }
    // Padding counts in the divisor; what `ceil_mode` adds beyond it does not.
    const index first = (output * axis.stride) - axis.pad;
    const index last = std::min(first + axis.kernel, inputs + axis.pad);
    return even(std::max<index>(first, 0), std::min(last, inputs), last - first);
}

/// One output pixel and its rectangle. Offsets are in floats.
struct source_window {
    source_span rows;
    source_span columns;
    index input;  // the rectangle's first pixel
    index output;
    index pixel_pitch;
    index row_pitch;

    /// Calls visit(offset, weight) for each input pixel, row by row.
    template <class Visitor>
    HWY_INLINE void for_each(Visitor visit) const {
        KILN_ROLLED
        for (index row = 0; row < rows.count; ++row) KILN_ROLLED
        for (index column = 0; column < columns.count; ++column)
            visit(input + (row * row_pitch) + (column * pixel_pitch), rows.weight(row) * columns.weight(column));
    }
};

template <class Visitor>
HWY_INLINE void for_each_window(const detail::node& layer, index blocks, Visitor visit) {
    const index pitch = index{layer.in.channels} * lanes;
    source_window here{{}, {}, 0, 0, pitch, pitch * layer.in.width};
    for (index block = 0; block < blocks; ++block) {
        for (int row = 0; row < layer.out.height; ++row) {
            here.rows = source_of(layer.op, layer.window.rows, layer.in.height, layer.out.height, row);
            for (int column = 0; column < layer.out.width; ++column, here.output += pitch) {
                here.columns = source_of(layer.op, layer.window.columns, layer.in.width, layer.out.width, column);
                here.input =
                    (((block * layer.in.height) + here.rows.first) * here.row_pitch) + (here.columns.first * pitch);
                visit(here);
            }
        }
    }
}

inline void blend(const detail::node& layer, index blocks, const float* input, float* output) {
    for_each_window(layer, blocks, [=](const source_window& here) {
        std::fill_n(output + here.output, here.pixel_pitch, 0.0F);
        here.for_each([&](index from, float weight) {
            float* to = output + here.output;
            for (index i = 0; i < here.pixel_pitch; i += lanes)
                store(hn::MulAdd(load(input + from + i), splat(weight), load(to + i)), to + i);
        });
    });
}

inline void blend_gradient(const detail::node& layer, index blocks, const float* gradient, float* input_gradient) {
    for_each_window(layer, blocks, [=](const source_window& here) {
        here.for_each([&](index to, float weight) {
            for (index i = 0; i < here.pixel_pitch; i += lanes)
                add_to(input_gradient + to + i, load(gradient + here.output + i) * splat(weight));
        });
    });
}

/// The largest or smallest value of one channel in a window. NaN beats everything.
template <bool Largest>
HWY_INLINE vec extreme_of(const source_window& here, const float* channel) {
    vec best = load(channel + here.input);
    here.for_each([&](index from, float /*weight*/) {
        const vec value = load(channel + from);
        best = hn::IfThenElse(hn::Or(Largest ? value > best : value < best, hn::IsNaN(value)), value, best);
    });
    return best;
}

template <bool Largest>
void pick(const detail::node& layer, index blocks, const float* input, float* output) {
    for_each_window(layer, blocks, [=](const source_window here) {
        for (index i = 0; i < here.pixel_pitch; i += lanes)
            store(extreme_of<Largest>(here, input + i), output + here.output + i);
    });
}

/// The first value that equals the extreme gets the gradient.
template <bool Largest>
void pick_gradient(const detail::node& layer, index blocks, const float* input, const float* gradient,
                   float* input_gradient) {
    for_each_window(layer, blocks, [=](const source_window here) {
        for (index i = 0; i < here.pixel_pitch; i += lanes) {
            const vec best = extreme_of<Largest>(here, input + i);
            vec unclaimed = load(gradient + here.output + i);
            here.for_each([&](index at, float /*weight*/) {
                const vec value = load(input + at + i);
                const lane_mask wins = hn::Or(value == best, hn::IsNaN(value));
                add_to(input_gradient + at + i, hn::IfThenElseZero(wins, unclaimed));
                unclaimed = hn::IfThenZeroElse(wins, unclaimed);
            });
        }
    });
}

}  // namespace kiln::cpu::inline KILN_ISA
