#pragma once

#include <cstring>
#include <span>
#include <vector>

#include <kiln/optim/optimisers.hpp>
#include <kiln/run/cuda/device_network.hpp>
#include <kiln/run/optimiser_state.hpp>
#include <kiln/run/step_checks.hpp>

namespace kiln::gpu {

/// A `trainer` without its types. Steps are queued, and the host only waits when it asks for their losses. The model
/// and the optimiser's state stay on the GPU until somebody looks at them.
class training_engine {
  public:
    [[gnu::cold]] training_engine(const program& code, detail::model_state& model, int optimiser_states, loss_view loss)
        : model_(&model),
          network_(code, model),
          optimiser_{detail::aligned_floats{model.size() * optimiser_states}, detail::parameter_groups{code.graph}},
          gradient_(model.size(), "the gradients"),
          states_(model.size() * optimiser_states, "the optimiser's states") {
        std::vector<int> owners;
        for (int i = 0; const tensor_record& tensor : network_.records())
            owners.resize(static_cast<std::size_t>(
                              detail::divide_up<index>(tensor.offset + tensor.size, detail::floats_per_line)),
                          i++);
        queue().upload<int>(owners, owners_, "the weights");
        queue().upload<tensor_record>(network_.records(), records_, "the weights");
        queue().upload(loss.softmax.weights, class_weights_, "the class weights");
        queue().clear(gradient_);
        queue().clear(results_);
        loss.softmax.weights = {class_weights_.data(), loss.softmax.weights.size()};
        network_.loss = loss;
        network_.optimiser = {gradient_.data(), states_.data(),  owners_.data(),
                              records_.data(),  results_.data(), static_cast<unsigned>(model.size())};
    }
    training_engine(const training_engine&) = delete;
    training_engine& operator=(const training_engine&) = delete;
    ~training_engine() { model_->numbers().release(model_holder_); }

    [[nodiscard]] detail::optimiser_state& optimiser() { return optimiser_; }
    [[nodiscard]] const detail::optimiser_state& optimiser() const { return optimiser_; }
    [[nodiscard]] const stream& queue() const { return network_.queue(); }
    [[nodiscard]] const loss_view& loss() const { return network_.loss; }
    [[nodiscard]] bool is_full() const { return queued_ == most_queued_steps; }

    /// It lasts as long as the engine, and changes when this is next called.
    [[nodiscard]] std::span<const float> gradient(detail::tensor_id id) const {
        return {fetch_gradient() + model_->offset_of(id), static_cast<std::size_t>(model_->size_of(id))};
    }

    /// `batch` needs only its samples and its factor.
    template <kiln::optimiser Optimiser>
    void add_step(const batch_view& batch, const Optimiser& method, step_settings now) {
        const detail::parameter_groups& groups = optimiser_.groups;
        if (groups.size() > most_groups)
            detail::fail("there are {} groups, and on a GPU the most is {}", groups.size(), most_groups);
        step_order order{batch, queued_, groups.size()};
        for (std::size_t i = 0; i < groups.factors().size(); ++i) {
            const auto [rule, shrink] = optimiser_.next_update(method, now, groups.factors()[i]);
            order.groups[i] = {i == 0 ? 0 : groups.starts()[i - 1], shrink};
            std::memcpy(order.groups[i].rule, &rule, sizeof rule);
        }
        order.batch.first_trained_node = order.groups[groups.frozen()].first_node;
        order.batch.dropout = optimiser_.next_dropout(model_->random_seed());
        launch(order);
    }

    /// Of the steps since it was last called. If one of them was not finite, neither it nor any after it was taken.
    std::span<const float> losses() {
        queue().copy_now(results_.data(), 1, &seen_);
        const int steps = std::exchange(queued_, 0);
        if (seen_.steps_to_failure == 0) return {seen_.losses, static_cast<std::size_t>(steps)};
        const int failed = seen_.steps_to_failure - 1;
        optimiser_.steps -= steps - failed;
        optimiser_.all_steps -= steps - failed;
        reset(&step_results::steps_to_failure);
        report_divergence(*model_, fetch_gradient(), seen_.losses[failed], optimiser_.all_steps + 1);
    }

  private:
    void launch(const step_order& order) {
        check_batch_size(model_->graph(), order.batch.samples);
        if (!model_->numbers().is_with(model_holder_)) {
            network_.upload(*model_);
            reset(&step_results::steps_taken);
        }
        if (!optimiser_.values.is_with(state_holder_))
            queue().copy_now(optimiser_.values.read().data(), states_.size(), states_.data());
        network_.run(order);
        model_->numbers().leave_to(model_holder_);
        optimiser_.values.leave_to(state_holder_);
        ++queued_;
        ++optimiser_.steps;
        ++optimiser_.all_steps;
    }

    template <class Number>
    void reset(Number step_results::* member) const {
        queue().clear(&(results_.data()->*member), 1);
    }

    const float* fetch_gradient() const {
        host_gradient_.resize(static_cast<std::size_t>(gradient_.size()));
        queue().copy_now(gradient_.data(), gradient_.size(), host_gradient_.data());
        return host_gradient_.data();
    }

    struct fetch_model {
        const training_engine* engine;

        void operator()(detail::learnt_numbers& numbers) const {
            index steps = 0;
            engine->queue().copy_now(&engine->results_.data()->steps_taken, 1, &steps);
            engine->queue().copy_now(engine->network_.arrays().model, numbers.values.size(), numbers.values.data());
            engine->reset(&step_results::steps_taken);
            for (int node = 0; node < engine->network_.code().graph.size; ++node)
                if (engine->network_.code().graph[node].op == detail::operation::batchnorm)
                    numbers.count_batches(node, steps);
        }
    };
    struct fetch_states {
        const training_engine* engine;

        void operator()(detail::aligned_floats& states) const {
            engine->queue().copy_now(engine->states_.data(), engine->states_.size(), states.data());
        }
    };

    detail::model_state* model_;
    device_network network_;
    detail::optimiser_state optimiser_;
    device_array<float> gradient_;
    device_array<float> states_;
    device_array<int> owners_;
    device_array<tensor_record> records_;
    device_array<float> class_weights_;
    device_array<step_results> results_{1, "the losses"};
    step_results seen_;
    int queued_ = 0;
    mutable std::vector<float> host_gradient_;
    fetch_model fetch_model_{this};
    fetch_states fetch_states_{this};
    detail::mirrored<detail::learnt_numbers>::holder model_holder_{fetch_model_};
    detail::mirrored<detail::aligned_floats>::holder state_holder_{fetch_states_};
};

}  // namespace kiln::gpu
