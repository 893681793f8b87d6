#pragma once

#include <kiln/plan/pass.hpp>
#include <kiln/plan/planar.hpp>

namespace kiln::detail {

/// One pass for each stage, and one wherever a value is needed in another layout than it has.
template <int Nodes>
class inference_planner {
  public:
    constexpr inference_planner(const graph_view& graph, const target& cpu, bool fuses) : graph_(graph), cpu_(cpu) {
        values_[0].planar = callers_images;
        for (const stage& fused : make_stages<Nodes>(graph, fuses)) add_stage(fused);
        if (values_[graph.size].planar != callers_outputs)
            add_conversion(loop_kind::unload, graph.size, in_lanes(graph.size), callers_outputs);
    }

    [[nodiscard]] constexpr const auto& plan() const { return plan_; }

  private:
    struct copies {
        int lanes = no_buffer;
        int planar = no_buffer;
    };

    constexpr int new_planar_buffer(int value) {
        const auto vectors = divide_up<index>(graph_.shape_of(value).size(), cpu_.lanes);
        return plan_.new_buffer({cpu_.lanes, 1, static_cast<int>(vectors)});
    }

    /// Its time counts for the layer that made the value.
    constexpr int add_conversion(loop_kind loop, int value, int source, int target, bool has_pixel_lanes = false) {
        plan_.passes.push(
            {.loop = loop, .node = value - 1, .source = source, .target = target, .has_pixel_lanes = has_pixel_lanes});
        return target;
    }

    constexpr int in_lanes(int value) {
        copies& held = values_[value];
        if (held.lanes == no_buffer)
            held.lanes = add_conversion(loop_kind::load, value, held.planar, plan_.new_buffer(graph_.shape_of(value)));
        return held.lanes;
    }

    constexpr int as_planar(int value) {
        copies& held = values_[value];
        if (held.planar == no_buffer)
            held.planar = add_conversion(loop_kind::unload, value, held.lanes, new_planar_buffer(value));
        return held.planar;
    }

    /// What a step adds must be normalised already, which the caller's images are not.
    constexpr int addend(int value, bool is_planar) {
        if (!is_planar) return in_lanes(value);
        if (as_planar(value) != callers_images) return as_planar(value);
        return add_conversion(loop_kind::load, 0, callers_images, new_planar_buffer(0), true);
    }

    constexpr void add_stage(const stage& fused) {
        const node& head = graph_[fused.first];
        const copies input = values_[head.input];
        const bool is_last = fused.last == graph_.size;
        const bool is_planar = prefers_pixel_lanes(head, cpu_, weight_costs_of(graph_, cpu_, false),
                                                   {input.planar != no_buffer, input.lanes != no_buffer}, is_last);
        pass made{.loop = head.is_convolution() || is_planar ? loop_kind::conv : loop_kind::map,
                  .node = fused.first,
                  .source = is_planar ? as_planar(head.input) : in_lanes(head.input),
                  .has_pixel_lanes = is_planar};
        if (folds_batchnorm(fused)) made.folded_batchnorm = fused.batchnorm;
        if (head.is_convolution() && (head.bias || folds_batchnorm(fused)))
            made.steps.push({step_kind::add_bias, fused.first});
        for (int i = fused.first_fused; i < fused.last; ++i) {
            if (graph_[i].op == operation::activation) made.steps.push({step_kind::activate, i});
            if (graph_[i].op == operation::add)
                made.steps.push({step_kind::add, i, addend(graph_[i].second, is_planar)});
            if (i == fused.batchnorm && i != made.folded_batchnorm) made.steps.push({step_kind::normalise, i});
        }
        copies& output = values_[fused.last];
        if (!fused.has_main() && made.steps.size == 0) {  // only dropout or flatten
            output.lanes = made.source;
            return;
        }
        if (is_planar) {
            output.planar = is_last ? callers_outputs : new_planar_buffer(fused.last);
        } else {
            output.lanes = plan_.new_buffer(graph_.shape_of(fused.last));
        }
        if (fused.has_main() && made.loop == loop_kind::map) {
            made.loop = loop_kind::layer;
            made.second = head.second == no_value ? no_buffer : in_lanes(head.second);
            made.target = output.lanes;
        } else {
            made.steps.push({step_kind::store, fused.last - 1, is_planar ? output.planar : output.lanes});
        }
        plan_.passes.push(made);
    }

    graph_view graph_;
    target cpu_;
    copies values_[Nodes + 1]{};
    plan_storage<(2 * Nodes) + 2, (2 * Nodes) + 2> plan_;
};

}  // namespace kiln::detail
