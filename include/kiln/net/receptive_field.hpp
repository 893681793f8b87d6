#pragma once

#include <utility>

#include <kiln/net/graph.hpp>

namespace kiln::detail {

/// Along one axis, in input pixels: how wide a stretch one value sees, and how far apart neighbouring values are.
struct field {
    double size = 1;
    double jump = 1;
};

constexpr field field_after(const node& layer, field before, window_axis window::* along, int shape::* size) {
    const window_axis& axis = layer.window.*along;
    const index in = layer.in.*size;
    const index out = layer.out.*size;
    const auto grown = [&](index values, double step) {
        return field{before.size + (static_cast<double>(values - 1) * before.jump), before.jump * step};
    };
    switch (layer.op) {
        case operation::conv_transpose: return grown(divide_up(axis.reach(), index{axis.stride}), 1.0 / axis.stride);
        case operation::upsample_nearest: return grown(1, 1.0 / axis.stride);
        case operation::upsample_bilinear: return grown(axis.stride > 1 ? 2 : 1, 1.0 / axis.stride);
        case operation::flatten:
        case operation::adaptive_avg_pool:
        case operation::adaptive_max_pool: {
            // The widest window [floor(i in / out), ceil((i + 1) in / out)).
            index divisor = in;
            for (index rest = out; rest != 0;) divisor = std::exchange(rest, divisor % rest);
            return grown(divide_up(in + out - divisor, out), static_cast<double>(in) / static_cast<double>(out));
        }
        default: return grown(axis.reach(), axis.stride);
    }
}

template <int Capacity>
constexpr int field_size(const graph_storage<Capacity>& graph, window_axis window::* along, int shape::* size) {
    field fields[Capacity + 1]{};
    for (int i = 0; i < graph.node_count; ++i) {
        const node& layer = graph.nodes[i];
        field before = fields[layer.input];
        if (layer.second != no_value && fields[layer.second].size > before.size)
            before.size = fields[layer.second].size;
        fields[i + 1] = field_after(layer, before, along, size);
    }
    const double widest = fields[graph.node_count].size;
    if (widest >= max_count) return static_cast<int>(max_count);
    const int whole = static_cast<int>(widest);
    return whole < widest ? whole + 1 : whole;
}

/// The patch of the input, padding included, that one output value can depend on.
template <int Capacity>
constexpr size2d receptive_field(const graph_storage<Capacity>& graph) {
    return {field_size(graph, &window::rows, &shape::height), field_size(graph, &window::columns, &shape::width)};
}

}  // namespace kiln::detail
