#pragma once

#include <cmath>

#include <kiln/gpu/crew.hpp>
#include <kiln/plan/resampling.hpp>

/// The layers that are neither convolutions nor steps. A thread works out one float of the output. On the way back it
/// takes that float of the gradient `second`, and adds what follows from it to the target.
namespace kiln::gpu {

using detail::operation;

struct layer_shape {
    operation op;
    detail::window window;
    shape in;
    shape out;
    int operand;  // which of concat's inputs a gradient is for
};

template <device_target Gpu, layer_shape Layer, bool Backwards>
class layer {
  public:
    static constexpr index threads(index groups) { return groups * work_layout.values() * Gpu.lanes; }

    static KILN_DEVICE void run(const crew& team, const places& at) {
        constexpr device_map work = work_layout;
        const operands maps{team.map(at.source), team.map(at.second), team.map(at.target)};
        KILN_ROLLED
        for (unsigned i = team.rank; i < team.groups * work.values() * Gpu.lanes; i += team.size) {
            const spot where = work.nth_float(i);
            if constexpr (op == operation::flatten) {
                flatten(maps, where);
            } else if constexpr (op == operation::concat) {
                concat(maps, where);
            } else if constexpr (op == operation::softmax) {
                softmax(maps, where);
            } else {
                resample(maps, where);
            }
        }
    }

  private:
    using spot = device_map::spot;
    static constexpr operation op = Layer.op;
    static constexpr device_map input_layout = map_on(Gpu, Layer.in);
    static constexpr device_map output_layout = map_on(Gpu, Layer.out);
    /// In softmax, a thread takes a whole pixel.
    static constexpr device_map work_layout =
        op == operation::softmax ? map_on(Gpu, {1, Layer.out.height, Layer.out.width}) : output_layout;

    struct operands {
        const float* input;
        const float* second;
        float* target;
    };

    /// For an output that is a copy of one float of `source`.
    static KILN_DEVICE void carry(const operands& maps, const float* source, unsigned from, spot where) {
        constexpr device_map out = output_layout;
        if constexpr (Backwards) {
            maps.target[from] += maps.second[out.at(where)];
        } else {
            maps.target[out.at(where)] = source[from];
        }
    }

    static KILN_DEVICE void flatten(const operands& maps, spot where) {
        constexpr device_map in = input_layout;
        carry(maps, maps.input,
              in.at({where.group, where.channel / in.pixels(), where.channel % in.pixels(), where.lane}), where);
    }

    static KILN_DEVICE void concat(const operands& maps, spot where) {
        constexpr device_map left = input_layout;
        constexpr device_map right =
            map_on(Gpu, {Layer.out.channels - Layer.in.channels, Layer.in.height, Layer.in.width});
        const bool is_left = where.channel < left.channels();
        if (Backwards && is_left != (Layer.operand == 0)) return;
        if (is_left) return carry(maps, maps.input, left.at(where), where);
        carry(maps, maps.second, right.at({where.group, where.channel - left.channels(), where.pixel, where.lane}),
              where);
    }

    /// p = exp(x - max) / sum;  dx = p * (g - sum(p * g))
    static KILN_DEVICE void softmax(const operands& maps, spot where) {
        constexpr device_map map = input_layout;
        const unsigned first = map.at(where);
        const unsigned end = first + (map.channels() * map.channel_pitch);
        float largest = maps.input[first];
        for (unsigned i = first; i < end; i += map.channel_pitch) largest = std::fmax(largest, maps.input[i]);
        float total = 0;
        float weighted = 0;  // NOLINT(misc-const-correctness): it changes on the way back
        for (unsigned i = first; i < end; i += map.channel_pitch) {
            const float power = std::exp(maps.input[i] - largest);
            total += power;
            if constexpr (Backwards) weighted += power * maps.second[i];
        }
        for (unsigned i = first; i < end; i += map.channel_pitch) {
            const float probability = std::exp(maps.input[i] - largest) / total;
            maps.target[i] =
                Backwards ? maps.target[i] + (probability * (maps.second[i] - (weighted / total))) : probability;
        }
    }

    /// Calls visit(offset, weight) for each input of a pool or an upsampling, row by row.
    template <class Visitor>
    static KILN_DEVICE void for_each_source(spot where, Visitor visit) {
        constexpr device_map in = input_layout;
        constexpr detail::window slides = Layer.window;
        const auto rows = source_of(op, slides.rows, Layer.in.height, Layer.out.height, where.pixel / Layer.out.width);
        const auto columns =
            source_of(op, slides.columns, Layer.in.width, Layer.out.width, where.pixel % Layer.out.width);
        where.pixel = static_cast<unsigned>((rows.first * Layer.in.width) + columns.first);
        const unsigned first = in.at(where);
        const auto visit_tap = [&](int row, int column) {
            visit(first + (((row * Layer.in.width) + column) * in.pixel_pitch),
                  rows.weight(row) * columns.weight(column));
        };
        constexpr bool has_window = op == operation::max_pool || op == operation::min_pool || op == operation::avg_pool;
        if constexpr (has_window && slides.taps() <= 9) {
            KILN_UNROLL
            for (int tap = 0; tap < int{slides.taps()}; ++tap) {
                const int row = tap / slides.columns.kernel;
                const int column = tap % slides.columns.kernel;
                if (row < static_cast<int>(rows.count) && column < static_cast<int>(columns.count))
                    visit_tap(row, column);
            }
        } else {
            for (int row = 0; row < static_cast<int>(rows.count); ++row)
                for (int column = 0; column < static_cast<int>(columns.count); ++column) visit_tap(row, column);
        }
    }

    /// Windows may overlap, so gradients are added atomically. The first extreme wins, and NaN beats everything.
    static KILN_DEVICE void resample(const operands& maps, spot where) {
        constexpr device_map out = output_layout;
        constexpr bool picks = detail::picks_extreme(op);
        const float gradient = Backwards ? maps.second[out.at(where)] : 0;
        // NOLINTBEGIN(misc-const-correctness): which of them change depends on the layer
        float result = 0;
        unsigned winner = 0;
        bool is_first = true;
        // NOLINTEND(misc-const-correctness)
        for_each_source(where, [&](unsigned source, float weight) {
            if constexpr (picks) {
                const float value = maps.input[source];
                if (is_first || value != value || (op == operation::min_pool ? value < result : value > result))
                    result = value, winner = source;
                is_first = false;
            } else if constexpr (Backwards) {
                add_atomically(maps.target + source, gradient * weight);
            } else {
                result += maps.input[source] * weight;
            }
        });
        if (!Backwards) maps.target[out.at(where)] = result;
        if (Backwards && picks) add_atomically(maps.target + winner, gradient);
    }
};

}  // namespace kiln::gpu
