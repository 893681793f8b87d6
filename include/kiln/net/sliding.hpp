#pragma once

#include <kiln/net/graph_builder.hpp>
#include <kiln/net/options.hpp>

/// What convolutions and pools share: a window that slides over a padded map.
namespace kiln::detail {

constexpr evidence window_facts(const settings& chosen) {
    return {.kernel = chosen.kernel, .stride = chosen.stride, .pad = chosen.pad, .dilation = chosen.dilation};
}

constexpr bool at_least(size2d size, int least) { return size.height >= least && size.width >= least; }

constexpr bool require_window_sizes(graph_builder& graph, const settings& chosen) {
    return graph.require(at_least(chosen.kernel, 1) && at_least(chosen.stride, 1) && at_least(chosen.dilation, 1) &&
                             at_least(chosen.pad, 0),
                         rule::window_size, window_facts(chosen));
}

constexpr window_axis make_axis(const settings& chosen, int size2d::* axis) {
    window_axis made{chosen.kernel.*axis, chosen.stride.*axis, chosen.pad.*axis, chosen.dilation.*axis};
    if (chosen.has(takes::pad_same)) made.pad = static_cast<int>((made.reach() - 1) / 2);
    return made;
}

constexpr window make_window(const settings& chosen) {
    return {make_axis(chosen, &size2d::height), make_axis(chosen, &size2d::width)};
}

/// (n + 2 pad - reach) / stride + 1, rounded down; 0 if the window does not fit. `ceil_mode` rounds up, then drops a
/// last window that starts in the padding after the input.
constexpr index window_positions(const window_axis& axis, index size, const settings& chosen) {
    if (chosen.has(takes::pad_same)) return size;
    const bool rounds_up = chosen.has(takes::ceil_mode);
    const index room = size + (index{2} * axis.pad) - axis.reach() + (rounds_up ? axis.stride - 1 : 0);
    if (room < 0) return 0;
    const index last = room / axis.stride;
    return rounds_up && last * axis.stride >= size + axis.pad ? last : last + 1;
}

constexpr shape checked_map(graph_builder& graph, int channels, index height, index width) {
    return graph.checked_shape(channels, static_cast<double>(height), static_cast<double>(width));
}

}  // namespace kiln::detail
