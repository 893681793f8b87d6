#pragma once

#include <kiln/net/layer.hpp>

namespace kiln {

template <class... Options>
struct batchnorm : detail::leaf<batchnorm<Options...>, detail::takes::eps | detail::takes::momentum, Options...> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& chosen) {
        graph.require(chosen.eps > 0, detail::rule::number_range, {.setting = chosen.eps});
        graph.require(chosen.momentum >= 0 && chosen.momentum <= 1, detail::rule::number_range,
                      {.setting = chosen.momentum});
        graph.add({.op = detail::operation::batchnorm,
                   .label = "batchnorm",
                   .out = graph.current(),
                   .bias = true,
                   .setting = chosen.eps,
                   .momentum = chosen.momentum});
    }
};

/// In training, zeroes each value with this probability and scales the rest by 1 / (1 - Probability).
template <auto Probability = 0.5>
struct dropout : detail::leaf<dropout<Probability>> {
    static constexpr void add(detail::graph_builder& graph, const detail::settings& /*chosen*/) {
        graph.require(Probability >= 0 && Probability <= 1, detail::rule::number_range, {.setting = Probability});
        graph.add({.op = detail::operation::dropout,
                   .label = "dropout",
                   .out = graph.current(),
                   .setting = static_cast<double>(Probability)});
    }
};

}  // namespace kiln
