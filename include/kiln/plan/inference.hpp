#pragma once

#include <kiln/plan/pass.hpp>

namespace kiln::detail {

template <int Nodes>
using inference_storage = plan_storage<Nodes + 2, Nodes + 1>;

/// One pass for each stage.
template <int Nodes>
constexpr inference_storage<Nodes> plan_inference(const graph_view& graph, bool fuses) {
    inference_storage<Nodes> plan;
    int buffer_of[Nodes + 1]{};
    buffer_of[0] = plan.new_buffer(graph.input);
    plan.passes.push({.loop = loop_kind::load, .target = buffer_of[0]});
    for (const stage& fused : make_stages<Nodes>(graph, fuses)) {
        const node& head = graph[fused.first];
        pass made{.loop = loop_kind::map, .node = fused.first, .source = buffer_of[head.input]};
        if (head.is_convolution()) {
            made.loop = loop_kind::conv;
            if (folds_batchnorm(fused)) made.folded_batchnorm = fused.batchnorm;
            if (head.bias || folds_batchnorm(fused)) made.steps.push({step_kind::add_bias, fused.first});
        }
        for (int i = fused.first_fused; i < fused.last; ++i) {
            if (graph[i].op == operation::activation) made.steps.push({step_kind::activate, i});
            if (graph[i].op == operation::add) made.steps.push({step_kind::add, i, buffer_of[graph[i].second]});
            if (i == fused.batchnorm && i != made.folded_batchnorm) made.steps.push({step_kind::normalise, i});
        }
        if (!fused.has_main() && made.steps.size == 0) {  // only dropout or flatten
            buffer_of[fused.last] = made.source;
            continue;
        }
        buffer_of[fused.last] = plan.new_buffer(graph.shape_of(fused.last));
        if (fused.has_main() && !head.is_convolution()) {
            made.loop = loop_kind::layer;
            made.second = head.second == no_value ? no_buffer : buffer_of[head.second];
            made.target = buffer_of[fused.last];
        } else {
            made.steps.push({step_kind::store, fused.last - 1, buffer_of[fused.last]});
        }
        plan.passes.push(made);
    }
    plan.passes.push({.loop = loop_kind::unload, .source = buffer_of[graph.size]});
    return plan;
}

}  // namespace kiln::detail
