#pragma once

#include <type_traits>

#include <kiln/net/network.hpp>

namespace kiln::detail {

/// The last layer that changes values; flatten and dropout are passed over.
constexpr const node& last_computing_layer(const graph_view& graph) {
    int last = graph.size - 1;
    while (graph[last].input > 0 && (graph[last].op == operation::flatten || graph[last].op == operation::dropout))
        last = graph[last].input - 1;
    return graph[last];
}

template <class Net, class Loss>
constexpr auto diagnose_loss() {
    if constexpr (!is_valid<Net>) {
        return std::type_identity<no_error>{};
    } else {
        constexpr graph_view graph = graph_of<Net>;
        constexpr shape out = graph.output();
        if constexpr (!Loss::fits(out)) {
            return std::type_identity<loss_does_not_fit_output<spelled<graph[graph.size - 1].where>, Loss,
                                                               output<out.channels, out.height, out.width>>>{};
        } else if constexpr (Loss::takes_logits && last_computing_layer(graph).gives_probabilities) {
            return std::type_identity<
                loss_takes_logits_not_probabilities<spelled<last_computing_layer(graph).where>, Loss>>{};
        } else {
            return std::type_identity<no_error>{};
        }
    }
}

/// A class that raises an error if the loss does not suit the network.
template <class Net, class Loss>
using loss_verdict = typename decltype(diagnose_loss<Net, Loss>())::type;

}  // namespace kiln::detail
