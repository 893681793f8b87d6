#pragma once

#include <kiln/net/graph.hpp>
#include <kiln/plan/fixed_list.hpp>

/// Fusion: which layers run together.
namespace kiln::detail {

inline constexpr int max_fused_layers = 5;

/// The nodes [first, last): a main loop, then layers that work value by value and so can run in its registers.
struct stage {
    int first = 0;
    int last = 0;
    int first_fused = 0;  // `first` if the stage has no main loop of its own, else the node after it
    int batchnorm = -1;   // a stage has at most one, since training must stop at each

    [[nodiscard]] constexpr bool has_main() const { return first_fused > first; }
};

/// Flattening a 1x1 map moves nothing.
constexpr bool does_nothing(const node& layer) { return layer.op == operation::flatten && layer.in.pixels() == 1; }

constexpr bool is_elementwise(const node& layer) {
    return layer.op == operation::batchnorm || layer.op == operation::activation || layer.op == operation::dropout ||
           layer.op == operation::add || does_nothing(layer);
}

/// A node joins the stage before it if it is elementwise and the only reader of that stage's result.
template <int Nodes>
constexpr fixed_list<stage, Nodes> make_stages(const graph_view& graph, bool fuses) {
    int readers[Nodes + 1]{};
    for (const node& layer : graph) {
        ++readers[layer.input];
        if (layer.second != no_value) ++readers[layer.second];
    }
    fixed_list<stage, Nodes> stages;
    for (int i = 0; i < graph.size; ++i) {
        const node& layer = graph[i];
        const bool is_batchnorm = layer.op == operation::batchnorm;
        bool joins = i > 0 && is_elementwise(layer) && layer.input == i && readers[i] == 1;
        if (joins) {
            const stage& open = stages.back();
            joins = (fuses || does_nothing(layer)) && (!open.has_main() || graph[open.first].is_convolution()) &&
                    i - open.first_fused < max_fused_layers && !(is_batchnorm && open.batchnorm >= 0);
        }
        if (!joins) stages.push({.first = i, .first_fused = is_elementwise(layer) ? i : i + 1});
        stages.back().last = i + 1;
        if (is_batchnorm) stages.back().batchnorm = i;
    }
    return stages;
}

/// In inference, a batchnorm straight after a convolution becomes part of its weights. One that follows an activation
/// cannot: nor can it go into the next convolution, whose padding must stay zero.
constexpr bool folds_batchnorm(const stage& fused) { return fused.has_main() && fused.batchnorm == fused.first_fused; }

}  // namespace kiln::detail
