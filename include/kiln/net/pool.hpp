#pragma once

#include <kiln/net/layer.hpp>
#include <kiln/net/sliding.hpp>

namespace kiln {
namespace detail {

constexpr void add_pool(graph_builder& graph, operation op, const char* label, settings chosen) {
    if (!chosen.has(takes::stride)) chosen.stride = chosen.kernel;
    if (!require_window_sizes(graph, chosen)) return;
    graph.require(chosen.pad.height <= chosen.kernel.height / 2 && chosen.pad.width <= chosen.kernel.width / 2,
                  rule::pool_padding, window_facts(chosen));
    const shape in = graph.current();
    const window slides = make_window(chosen);
    const index height = window_positions(slides.rows, in.height, chosen);
    const index width = window_positions(slides.columns, in.width, chosen);
    graph.require(height >= 1 && width >= 1, rule::pool_fit, window_facts(chosen));
    graph.add({.op = op,
               .label = label,
               .out = checked_map(graph, in.channels, height, width),
               .window = slides,
               .pads_more_after = chosen.has(takes::ceil_mode)});
}

template <class Layer, int Size, class... Options>
struct pool : leaf<Layer, takes::stride | takes::pad | takes::ceil_mode | takes::width, Options...> {
    static constexpr settings defaults{.kernel = {Size, Size}};
};

constexpr void add_adaptive_pool(graph_builder& graph, operation op, const char* label, int height, int width) {
    const int least = height < width ? height : width;
    graph.require(least >= 1, rule::layer_size, {.number = least});
    graph.add({.op = op, .label = label, .out = checked_map(graph, graph.current().channels, height, width)});
}

}  // namespace detail

template <int Size, class... Options>
struct max_pool : detail::pool<max_pool<Size, Options...>, Size, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_pool(graph, detail::operation::max_pool, "max_pool", chosen);
    }
};

template <int Size, class... Options>
struct min_pool : detail::pool<min_pool<Size, Options...>, Size, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_pool(graph, detail::operation::min_pool, "min_pool", chosen);
    }
};

template <int Size, class... Options>
struct avg_pool : detail::pool<avg_pool<Size, Options...>, Size, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_pool(graph, detail::operation::avg_pool, "avg_pool", chosen);
    }
};

template <int Height, int Width = Height>
struct adaptive_avg_pool : detail::leaf<adaptive_avg_pool<Height, Width>> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& /*chosen*/) {
        detail::add_adaptive_pool(graph, detail::operation::adaptive_avg_pool, "adaptive_avg_pool", Height, Width);
    }
};

template <int Height, int Width = Height>
struct adaptive_max_pool : detail::leaf<adaptive_max_pool<Height, Width>> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& /*chosen*/) {
        detail::add_adaptive_pool(graph, detail::operation::adaptive_max_pool, "adaptive_max_pool", Height, Width);
    }
};

}  // namespace kiln
