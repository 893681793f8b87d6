#pragma once

#include <kiln/net/layer.hpp>

namespace kiln {

/// A map's values as features, in channel, row, column order.
struct flatten : detail::leaf<flatten> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& /*chosen*/) {
        graph.add(
            {.op = detail::operation::flatten, .label = "flatten", .out = {static_cast<int>(graph.current().size())}});
    }
};

/// Multiplies height and width: by repeating values, or with `bilinear` as PyTorch's `align_corners=False` does.
/// With `width<W>`, the width's factor is W.
template <int Factor, class... Options>
struct upsample
    : detail::leaf<upsample<Factor, Options...>, detail::takes::bilinear | detail::takes::width, Options...> {
    static constexpr detail::settings defaults{.kernel = {Factor, Factor}};

    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        using detail::operation;
        const shape in = graph.current();
        const auto [down, across] = chosen.kernel;
        if (!graph.require(down >= 1 && across >= 1, detail::rule::layer_size,
                           {.number = down < across ? down : across}))
            return;
        const bool blends = chosen.has(detail::takes::bilinear);
        graph.add({.op = blends ? operation::upsample_bilinear : operation::upsample_nearest,
                   .label = blends ? "upsample bilinear" : "upsample",
                   .out = graph.checked_shape(in.channels, 1.0 * in.height * down, 1.0 * in.width * across),
                   .window = {{.stride = down}, {.stride = across}}});
    }
};

}  // namespace kiln
