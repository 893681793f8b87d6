#pragma once

#include <kiln/net/layer.hpp>
#include <kiln/net/sliding.hpp>

namespace kiln {
namespace detail {

inline constexpr unsigned conv_options =
    takes::kernel | takes::stride | takes::pad | takes::pad_same | takes::dilation | takes::groups | takes::no_bias;

/// Whether each of the window's positions has a tap inside the input.
constexpr bool always_sees_input(const window_axis& axis, index size, index positions) {
    if (axis.pad >= axis.reach()) return false;
    if (axis.dilation <= size) return true;
    // Taps this far apart can step over the whole input. Their pattern repeats within `dilation` positions.
    for (index position = 0; position < positions && position < axis.dilation; ++position) {
        const index start = (position * axis.stride) - axis.pad;
        const index first_inside = start >= 0 ? start : start + round_up(-start, index{axis.dilation});
        if (first_inside >= size) return false;
    }
    return ((positions - 1) * axis.stride) - axis.pad < size;
}

/// Checks what every kind of convolution must obey. The node still lacks its output's shape.
constexpr node start_convolution(graph_builder& graph, operation op, const char* label, int channels,
                                 const settings& chosen) {
    const int inputs = graph.current().channels;
    const int groups = chosen.depthwise ? inputs : chosen.groups;
    graph.require(channels >= 1, rule::layer_size, {.number = channels});
    require_window_sizes(graph, chosen);
    graph.require(!chosen.has(takes::pad_same) || chosen.stride == size2d{1, 1}, rule::pad_same_stride,
                  window_facts(chosen));
    graph.require(groups >= 1 && inputs % groups == 0 && channels % groups == 0, rule::groups,
                  {.other = {channels}, .number = groups});
    const window slides = make_window(chosen);
    const bool is_uneven = chosen.has(takes::pad_same) ? slides.rows.reach() % 2 == 0 || slides.columns.reach() % 2 == 0
                                                       : chosen.output_pad != size2d{0, 0};
    return {.op = op,
            .label = label,
            .window = slides,
            .groups = groups,
            .bias = !chosen.has(takes::no_bias),
            .pads_more_after = is_uneven};
}

constexpr void add_conv(graph_builder& graph, const char* label, int channels, const settings& chosen,
                        int weight_rank) {
    node layer = start_convolution(graph, operation::conv, label, channels, chosen);
    if (graph.failed()) return;
    const shape in = graph.current();
    const index height = window_positions(layer.window.rows, in.height, chosen);
    const index width = window_positions(layer.window.columns, in.width, chosen);
    if (!graph.require(height >= 1 && width >= 1, rule::kernel_fit, window_facts(chosen))) return;
    graph.require(always_sees_input(layer.window.rows, in.height, height) &&
                      always_sees_input(layer.window.columns, in.width, width),
                  rule::conv_padding, window_facts(chosen));
    layer.out = checked_map(graph, channels, height, width);
    layer.weight_rank = weight_rank;
    graph.add(layer);
}

/// Keeps the second number of each option; the first must repeat it or be neutral.
constexpr void add_conv1d(graph_builder& graph, int channels, settings chosen) {
    const evidence facts = window_facts(chosen);
    bool is_flat = graph.current().height == 1;
    const auto flatten = [&](size2d& option, int neutral) {
        is_flat = is_flat && (option.height == option.width || option.height == neutral);
        option.height = neutral;
    };
    flatten(chosen.kernel, 1);
    flatten(chosen.stride, 1);
    flatten(chosen.pad, 0);
    flatten(chosen.dilation, 1);
    if (graph.require(is_flat, rule::conv1d_height, facts)) add_conv(graph, "conv1d", channels, chosen, 3);
}

constexpr void add_conv_transpose(graph_builder& graph, int channels, const settings& chosen) {
    node layer = start_convolution(graph, operation::conv_transpose, "conv_transpose", channels, chosen);
    const auto grown = [&](const window_axis& axis, index size, int extra) {
        graph.require(extra >= 0 && (extra < axis.stride || extra < axis.dilation), rule::output_padding,
                      {.stride = chosen.stride, .pad = chosen.output_pad});
        if (chosen.has(takes::pad_same)) return size + extra;
        return ((size - 1) * axis.stride) - (index{2} * axis.pad) + axis.reach() + extra;
    };
    if (graph.failed()) return;
    const index height = grown(layer.window.rows, graph.current().height, chosen.output_pad.height);
    const index width = grown(layer.window.columns, graph.current().width, chosen.output_pad.width);
    if (!graph.require(height >= 1 && width >= 1, rule::transposed_padding, window_facts(chosen))) return;
    layer.out = checked_map(graph, channels, height, width);
    graph.add(layer);
}

}  // namespace detail

template <int Channels, class... Options>
struct conv : detail::leaf<conv<Channels, Options...>, detail::conv_options, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_conv(graph, "conv", Channels, chosen, 4);
    }
};

/// A convolution along a signal: a map of height 1.
template <int Channels, class... Options>
struct conv1d : detail::leaf<conv1d<Channels, Options...>, detail::conv_options, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_conv1d(graph, Channels, chosen);
    }
};

template <int Channels, class... Options>
struct conv_transpose
    : detail::leaf<conv_transpose<Channels, Options...>, detail::conv_options | detail::takes::output_pad, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        detail::add_conv_transpose(graph, Channels, chosen);
    }
};

/// A dense layer. It runs as a 1x1 convolution.
template <int Features, class... Options>
struct linear : detail::leaf<linear<Features, Options...>, detail::takes::no_bias, Options...> {
    static constexpr detail::settings defaults{.kernel = {1, 1}};

    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        if (graph.require(graph.current().pixels() == 1, detail::rule::linear_input))
            detail::add_conv(graph, "linear", Features, chosen, 2);
    }
};

}  // namespace kiln
