#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/optim/losses.hpp>
#include <kiln/optim/optimisers.hpp>
#include <kiln/run/loss_check.hpp>
#include <kiln/run/model.hpp>
#include <kiln/run/ranks.hpp>
#include <kiln/run/training_engine.hpp>

namespace kiln {

struct trainer_options {
    int threads = 0;  // 0: all cores
};

namespace cpu::inline KILN_ISA {

/// weight = weight * shrink - change
template <int States, class Rule>
void apply_rule(const Rule rule, const update_job job, float shrink) {
    const vec factor = splat(job.decays ? shrink : 1);
    for (index i = 0; i < job.count; i += lanes) {
        vec state[States];
        KILN_UNROLL
        for (int s = 0; s < States; ++s) state[s] = load(job.state + (s * job.state_pitch) + i);
        const vec change = rule.template change<vector_math>(load(job.gradient + i), state);
        KILN_UNROLL
        for (int s = 0; s < States; ++s) store(state[s], job.state + (s * job.state_pitch) + i);
        store(hn::MulSub(load(job.weights + i), factor, change), job.weights + i);
    }
}

}  // namespace cpu::inline KILN_ISA

inline namespace KILN_ISA {
namespace back_end {

/// What takes a `trainer`'s steps. This one runs on CPUs; each other device has a specialisation.
template <class Device, class Net, class Loss, class Optimiser>
class stepper : public cpu::training_engine {
  public:
    stepper(detail::model_state& model, const Loss& /*loss*/, int threads)
        : training_engine(cpu::training_program<Net>(), model, threads, Optimiser::states, detail::ranks_of<Device>()) {
        if constexpr (detail::has_ranks<Device>) take_first_ranks_model(Device::group(), model);
    }

    static void check_address(const typename Loss::target* /*targets*/) {}

    /// The loss is the sum of the samples' times `factor`.
    void add(const Loss& loss, const Optimiser& method, const detail::host_batch<typename Loss::target>& batch,
             double factor, step_settings now) {
        constexpr shape output = detail::graph_of<Net>.output();
        const auto sample_loss = [&](detail::index sample, const float* values, float* gradient) {
            return loss.sum(values, batch.targets.data() + (sample * Loss::targets_per_sample(output)), output,
                            static_cast<float>(factor), gradient);
        };
        const auto update = [&](const cpu::update_job& job) {
            const auto [rule, shrink] = optimiser().next_update(method, now, job.rate_factor);
            cpu::apply_rule<Optimiser::states>(rule, job, shrink);
        };
        last_loss_ = step(batch.images.data(), batch.samples, sample_loss, factor, update);
    }

    /// Waits for the steps that were added, and returns their losses. Here each is taken at once.
    [[nodiscard]] std::span<const float> losses() const { return {&last_loss_, 1}; }

  private:
    float last_loss_ = 0;
};

}  // namespace back_end

/// Trains a model one batch at a time, and holds the optimiser's state. The model must outlive it.
template <network_type Net, loss_function Loss, optimiser Optimiser = adam, device Device = on_cpu>
class trainer : detail::loss_verdict<Net, Loss> {
  public:
    using target = typename Loss::target;

    trainer(model<Net>& net, Loss loss, Optimiser method = {}, trainer_options options = {})
        : loss_(std::move(loss)), method_(method), engine_(net.state(), loss_, options.threads) {
        loss_.check(detail::graph_of<Net>.output());
        method_.check();
        detail::require_fraction("momentum", method_.momentum);
        detail::require_rate("weight_decay", method_.weight_decay);
    }

    /// Templates, so that `{}` cannot mean the device.
    template <std::same_as<Device> Chosen>
    trainer(model<Net>& net, Loss loss, Optimiser method, Chosen /*device*/, trainer_options options = {})
        : trainer(net, std::move(loss), method, options) {}
    template <std::same_as<Device> Chosen>
    trainer(model<Net>& net, Loss loss, Chosen /*device*/, trainer_options options = {})
        : trainer(net, std::move(loss), Optimiser{}, options) {}

    /// One step on a batch of any size, [image][channel][row][column] and not normalised. Returns the batch's loss
    /// before the step. If it throws, the model and the optimiser are as they were. Under `on_mpi`, each rank gives its
    /// own part of the batch.
    float operator()(std::span<const float> images, std::span<const target> targets, double rate) {
        return (*this)(images, targets, {rate, method_.momentum});
    }

    float operator()(std::span<const float> images, std::span<const target> targets, step_settings now) {
        add_step(images, targets, now);
        return engine_.losses().back();
    }

    /// For kiln's own use: the same without waiting for the loss, and on a batch that is known to be good, whose mean
    /// has the divisor `weight`.
    void add_step(std::span<const float> images, std::span<const target> targets, step_settings now) {
        constexpr detail::index per_sample = Loss::targets_per_sample(detail::graph_of<Net>.output());
        const detail::rank_group& ranks = detail::ranks_of<Device>();
        detail::index batch = 0;
        double weight = 0;
        const std::string settings = detail::has_ranks<Device> ? step_text(engine_.optimiser().groups, now) : "";
        ranks.together(settings, [&] {
            batch = detail::count_images(images.size(), detail::graph_of<Net>.input);
            if (batch == 0) detail::fail("images is empty; a training step needs at least one");
            if (std::ssize(targets) != batch * per_sample)
                detail::fail("targets holds {} values, but {} images need {} ({} each)", targets.size(), batch,
                             batch * per_sample, per_sample);
            engine_.check_address(targets.data());
            weight = detail::total_weight(loss_, targets, detail::graph_of<Net>.output());
        });
        ranks.add_up({&weight, 1});
        add_step(detail::host_batch<target>{images, targets, batch}, weight, now);
    }
    template <class Batch>
    void add_step(const Batch& batch, double weight, step_settings now) {
        detail::require_rate("the rate", now.rate);
        for (const double factor : engine_.optimiser().groups.factors())
            detail::require_rate("a group's rate", now.rate * factor);
        detail::require_fraction("momentum", now.momentum);
        // A batch in which nothing counts has no loss.
        engine_.add(loss_, method_, batch, weight > 0 ? 1 / weight : 0, now);
    }

    /// Groups after the first start at the layers or `seq`s of these names. By default there are up to three: two
    /// halves of the body, and the head.
    void set_groups(const std::vector<std::string>& starts) { engine_.optimiser().groups.start_at(starts); }
    [[nodiscard]] int groups() const { return engine_.optimiser().groups.size(); }
    /// What each group's rate is multiplied by from now on.
    void set_rate_factors(const std::vector<double>& factors) { engine_.optimiser().groups.set_factors(factors); }
    /// The groups before this one stop changing, but for their batchnorm layers. The optimiser starts afresh.
    void freeze_to(int group) { engine_.optimiser().freeze_to(group); }

    /// The last step's gradient of a weight or bias, in its layout.
    template <fixed_string Name>
    [[nodiscard]] std::span<const float> gradient() const {
        [[maybe_unused]] constexpr auto checked = sizeof(detail::tensor_verdict<Net, Name>);
        static_assert(detail::is_trained(detail::tensor_called<Net, Name>.role),
                      "kiln: running statistics have no gradient.");
        return engine_.gradient(detail::tensor_called<Net, Name>);
    }

    /// From now on each step measures the output of every layer that has parameters. Returns where it leaves the
    /// figures, which lasts as long as the trainer.
    std::span<const activation_summary> observe_activations()
        requires detail::trains_on_cpus<Device>
    {
        return engine_.observe(cpu::observed_program<Net>());
    }

    [[nodiscard]] const Loss& loss() const { return loss_; }
    [[nodiscard]] const Optimiser& method() const { return method_; }
    /// For kiln's own use.
    [[nodiscard]] auto& engine() { return engine_; }

  private:
    Loss loss_;
    Optimiser method_;
    back_end::stepper<Device, Net, Loss, Optimiser> engine_;
};

template <class Net, class Loss, device Device>
trainer(model<Net>&, Loss, Device, trainer_options = {}) -> trainer<Net, Loss, adam, Device>;
template <class Net, class Loss, optimiser Optimiser, device Device>
trainer(model<Net>&, Loss, Optimiser, Device, trainer_options = {}) -> trainer<Net, Loss, Optimiser, Device>;

}  // namespace KILN_ISA
}  // namespace kiln
