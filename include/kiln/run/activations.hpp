#pragma once

#include <algorithm>
#include <span>

#include <kiln/core/rank_group.hpp>
#include <kiln/run/training_worker.hpp>

/// Activation statistics of a whole step.
namespace kiln::cpu::inline KILN_ISA {

/// Moments add up as sums of v and v^2, for which doubles have digits enough.
inline void add_up_over(const detail::rank_group& ranks, activation_totals& all) {
    double sums[]{all.count, all.count * all.mean, all.squares + (all.count * all.mean * all.mean), all.near_zero};
    ranks.add_up(sums);
    ranks.add_up(all.histogram);
    const double mean = sums[1] / sums[0];
    all = {sums[0], mean, std::max(sums[2] - (sums[1] * mean), 0.0), sums[3], all.histogram};
}

/// Adds up what the workers observed in a step: a summary for each layer with parameters.
inline void summarise_activations(const detail::graph_view& graph, std::span<training_worker> workers,
                                  const detail::rank_group& ranks, activation_summary* summaries) {
    for (int node = 0; node < graph.size; ++node) {
        if (graph[node].parameter_count() == 0) continue;
        activation_totals all;
        for (training_worker& each : workers) each[node].activations->add_into(all);
        if (!ranks.is_alone()) add_up_over(ranks, all);
        *summaries++ = all.summary(graph[node].name.text);
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
