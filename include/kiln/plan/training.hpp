#pragma once

#include <initializer_list>
#include <utility>

#include <kiln/plan/pass.hpp>

namespace kiln::detail {

/// A stage keeps one map for the way back: z, what its main loop made. Everything after z is cheap, and is worked out
/// again from it. With a batchnorm, a stage is
///
///     forwards   conv -> z, statistics | meet | z -> y
///     backwards  (z, dy) -> sums | meet | (z, dy) -> dz;  (x, dz) -> weight gradient;  dz -> dx
template <int Nodes>
class training_planner {
  public:
    using storage = plan_storage<(7 * Nodes) + 2, (5 * Nodes) + 2>;

    constexpr training_planner(const graph_view& graph, bool fuses)
        : graph_(graph), stages_(make_stages<Nodes>(graph, fuses)) {
        for (int i = 0; i < graph.size; ++i) {
            const node& layer = graph[i];
            values_[i + 1].needs_gradient = layer.parameter_count() > 0 || values_[layer.input].needs_gradient ||
                                            (layer.second != no_value && values_[layer.second].needs_gradient);
        }
        values_[0].buffer = plan_.new_buffer(graph.input);
        plan_.passes.push({.loop = loop_kind::load, .target = values_[0].buffer});
        for (int s = 0; s < stages_.size; ++s) forwards(s);
        value& output = values_[graph.size];
        output.gradient = plan_.new_buffer(graph.output());
        plan_.passes.push({.loop = loop_kind::loss, .source = output.buffer, .target = output.gradient});
        for (int s = stages_.size - 1; s >= 0; --s) backwards(stages_[s]);
    }

    [[nodiscard]] constexpr const storage& plan() const { return plan_; }

  private:
    struct value {
        int buffer = no_buffer;
        int gradient = no_buffer;
        int mask = no_buffer;  // of the dropout that made it
        int z = no_buffer;     // of the stage that made it
        int remade_by = -1;    // a stage whose `finish` is cheaper than keeping this value for the way back
        bool needs_gradient = false;
    };

    /// The step of a fused node; false if it has none.
    constexpr bool push_step(step_list& steps, int i) const {
        const node& layer = graph_[i];
        if (layer.op == operation::activation) steps.push({step_kind::activate, i});
        if (layer.op == operation::batchnorm) steps.push({step_kind::normalise, i});
        if (layer.op == operation::dropout) steps.push(step{step_kind::multiply, i, values_[i + 1].mask});
        if (layer.op == operation::add) steps.push(step{step_kind::add, i, values_[layer.second].buffer});
        return !does_nothing(layer);
    }

    constexpr void push_steps(step_list& steps, int first, int last) const {
        for (int i = first; i < last; ++i) push_step(steps, i);
    }

    [[nodiscard]] constexpr bool fuses_any(const stage& fused, operation op) const {
        for (int i = fused.first_fused; i < fused.last; ++i)
            if (graph_[i].op == op) return true;
        return false;
    }

    [[nodiscard]] constexpr bool needs_z(const stage& fused) const {
        return fused.batchnorm >= 0 || fuses_any(fused, operation::activation);
    }

    /// z -> y, into a new buffer.
    constexpr void finish(const stage& fused) {
        value& output = values_[fused.last];
        output.buffer = plan_.new_buffer(graph_.shape_of(fused.last));
        pass made{.loop = loop_kind::map, .node = fused.first, .source = output.z};
        push_steps(made.steps, fused.first_fused, fused.last);
        made.steps.push({step_kind::store, fused.last - 1, output.buffer});
        plan_.passes.push(made);
    }

    constexpr void forwards(int stage_number) {
        const stage& fused = stages_[stage_number];
        const node& head = graph_[fused.first];
        const shape size = graph_.shape_of(fused.last);
        value& output = values_[fused.last];
        pass made{.loop = loop_kind::map, .node = fused.first, .source = values_[head.input].buffer};
        if (fused.has_main() && !head.is_convolution()) {
            made.loop = loop_kind::layer;
            made.second = head.second == no_value ? no_buffer : values_[head.second].buffer;
            made.target = output.buffer = plan_.new_buffer(size);
            return plan_.passes.push(made);
        }
        for (int i = fused.first_fused; i < fused.last; ++i) {
            if (graph_[i].op != operation::dropout) continue;
            values_[i + 1].mask = plan_.new_buffer(size);
            plan_.passes.push({.loop = loop_kind::draw_mask, .node = i, .target = values_[i + 1].mask});
        }
        output.z = made.source;
        if (fused.has_main()) {
            made.loop = loop_kind::conv;
            if (head.bias) made.steps.push({step_kind::add_bias, fused.first});
            if (needs_z(fused)) made.steps.push({step_kind::store, fused.first, output.z = plan_.new_buffer(size)});
        }
        if (fused.batchnorm < 0) {
            push_steps(made.steps, fused.first_fused, fused.last);
            made.steps.push({step_kind::store, fused.last - 1, output.buffer = plan_.new_buffer(size)});
            return plan_.passes.push(made);
        }
        push_steps(made.steps, fused.first_fused, fused.batchnorm);
        made.steps.push({step_kind::measure, fused.batchnorm});
        plan_.passes.push(made);
        plan_.passes.push({.loop = loop_kind::settle_statistics, .node = fused.batchnorm});
        finish(fused);
        if (!fuses_any(fused, operation::add)) output.remade_by = stage_number;
    }

    /// The buffer that holds a value on the way back.
    constexpr int recall(int number) {
        value& wanted = values_[number];
        if (wanted.remade_by >= 0) finish(stages_[std::exchange(wanted.remade_by, -1)]);
        return wanted.buffer;
    }

    /// The first pass to reach a value's gradient stores it, and later ones add to it.
    constexpr step gradient_step(int number) {
        value& reached = values_[number];
        if (reached.gradient != no_buffer) return {step_kind::add_gradient, -1, reached.gradient};
        reached.gradient = plan_.new_buffer(graph_.shape_of(number));
        return {step_kind::store_gradient, -1, reached.gradient};
    }

    constexpr void layer_backwards(const stage& fused) {
        const node& head = graph_[fused.first];
        const bool reads_input = head.op == operation::softmax || picks_extreme(head.op);
        for (const int operand : {0, 1}) {
            const int input = operand == 0 ? head.input : head.second;
            if (input == no_value || !values_[input].needs_gradient) continue;
            const int source = reads_input ? recall(input) : no_buffer;
            const step reach = gradient_step(input);
            if (reach.kind == step_kind::store_gradient)
                plan_.passes.push({.loop = loop_kind::clear, .node = fused.first, .target = reach.buffer});
            plan_.passes.push({.loop = loop_kind::layer_gradient,
                               .node = fused.first,
                               .source = source,
                               .second = values_[fused.last].gradient,
                               .target = reach.buffer,
                               .operand = operand});
        }
    }

    /// dy -> dz, through the fused layers. Returns the buffer of dz.
    constexpr int fused_backwards(const stage& fused) {
        const node& head = graph_[fused.first];
        const value& output = values_[fused.last];
        const bool uses_values = needs_z(fused);
        const pass start{.loop = loop_kind::map_gradient,
                         .node = fused.first,
                         .source = uses_values ? output.z : output.gradient,  // not read, in the second case
                         .second = output.gradient};
        if (fused.batchnorm >= 0) {
            pass sums = start;
            push_steps(sums.steps, fused.first_fused, fused.batchnorm);
            sums.steps.push({step_kind::measure_gradient, fused.batchnorm});
            push_steps(sums.steps, fused.batchnorm + 1, fused.last);
            plan_.passes.push(sums);
            plan_.passes.push({.loop = loop_kind::settle_gradient, .node = fused.batchnorm});
        }

        // The list runs backwards, so it is built from its end: that decides who reaches a gradient first.
        step_list reversed;
        bool changes_gradient = false;
        for (int i = fused.last - 1; i >= fused.first_fused; --i) {
            const bool is_add = graph_[i].op == operation::add;
            if (is_add && values_[graph_[i].second].needs_gradient) reversed.push(gradient_step(graph_[i].second));
            if (!is_add || uses_values) changes_gradient = push_step(reversed, i) || changes_gradient;
        }
        int dz = output.gradient;
        if (fused.has_main()) {
            if (head.bias) reversed.push({step_kind::sum_gradient, fused.first});
            if (changes_gradient) reversed.push({step_kind::store_gradient, -1, dz = plan_.new_buffer(head.out)});
        } else if (values_[head.input].needs_gradient) {
            reversed.push(gradient_step(head.input));
        }
        pass made = start;
        for (int i = reversed.size - 1; i >= 0; --i) made.steps.push(reversed[i]);
        if (made.steps.size > 0) plan_.passes.push(made);
        return dz;
    }

    constexpr void backwards(const stage& fused) {
        const node& head = graph_[fused.first];
        if (!values_[fused.last].needs_gradient) return;
        if (fused.has_main() && !head.is_convolution()) return layer_backwards(fused);
        const int dz = fused_backwards(fused);
        if (!fused.has_main()) return;
        const int x = recall(head.input);
        plan_.passes.push({.loop = loop_kind::weight_gradient, .node = fused.first, .source = x, .second = dz});
        if (!values_[head.input].needs_gradient) return;
        const step reach = gradient_step(head.input);
        pass made{.loop = loop_kind::input_gradient, .node = fused.first, .second = dz};
        if (reach.kind == step_kind::add_gradient) made.steps.push({step_kind::add, fused.first, reach.buffer});
        made.steps.push({step_kind::store, fused.first, reach.buffer});
        plan_.passes.push(made);
    }

    graph_view graph_;
    fixed_list<stage, Nodes> stages_;
    value values_[Nodes + 1]{};
    storage plan_{};
};

}  // namespace kiln::detail
