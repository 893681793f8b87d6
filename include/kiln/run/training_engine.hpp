#pragma once

#include <atomic>
#include <span>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/run/activations.hpp>
#include <kiln/run/batch_sums.hpp>
#include <kiln/run/optimiser_state.hpp>
#include <kiln/run/step_checks.hpp>
#include <kiln/run/training_worker.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Whole cache lines of one tensor for an optimiser to update. Its states are `state_pitch` apart.
struct update_job {
    float* weights;
    const float* gradient;
    float* state;
    index state_pitch;
    index count;
    bool decays;
    double rate_factor;  // of its group
};

/// A `trainer` without its types. A step is one parallel region:
///
///     pack the weights | the plan's segments, one by one | add up the gradients | update, if all is finite
///
/// Where there are threads to spare, each block of samples goes to a team, which shares every pass and meets after it.
/// Where there are several ranks, the first thread exchanges sums with theirs between any two of those stages.
class training_engine {
  public:
    using updater = detail::function_ref<void(const update_job&)>;

    /// `least_share` is the vector multiply-adds of a pass, forwards, that repay a team's meeting after it.
    [[gnu::cold]] training_engine(const program& code, detail::model_state& model, int threads, int optimiser_states,
                                  const detail::rank_group& ranks = detail::alone, index least_share = 10'000)
        : code_(code),
          model_(&model),
          ranks_(&ranks),
          threads_(ranks.threads(threads)),
          least_share_(least_share),
          memory_(detail::plan_memory(code.graph, code.plan, code.cpu)),
          input_(code.graph.input.channels),
          shared_(static_cast<std::size_t>(code.plan.pass_count)),
          sums_(code.graph, ranks),
          gradient_(model.size()),
          optimiser_{aligned_floats{model.size() * optimiser_states}, detail::parameter_groups{code.graph}} {
        make_kernels();
    }

    /// From now on runs `observing`, the same program with activation statistics. Returns where each step leaves them.
    [[gnu::cold]] std::span<const activation_summary> observe(const program& observing) {
        if (summarise_ != nullptr) return activations_;
        code_ = observing;
        workers_.clear();
        make_kernels();
        for (const detail::node& layer : code_.graph)
            if (layer.parameter_count() > 0) activations_.push_back({layer.name.text});
        summarise_ = summarise_activations;
        return activations_;
    }

    [[nodiscard]] detail::optimiser_state& optimiser() { return optimiser_; }
    [[nodiscard]] const detail::optimiser_state& optimiser() const { return optimiser_; }
    [[nodiscard]] std::span<const float> gradient(detail::tensor_id id) const {
        return {gradient_.data() + model_->offset_of(id), static_cast<std::size_t>(model_->size_of(id))};
    }

    /// From now on, adds the first thread's time in each pass to `seconds`.
    void time_passes(std::span<double> seconds) { pass_seconds_ = seconds; }

    /// `images` are this rank's part of the batch. Returns the sum of the whole batch's losses times `factor`.
    float step(const float* images, index samples, sample_loss loss, double factor, updater update) {
        ranks_->together(summarise_ != nullptr ? "taking a step with activation statistics" : "taking a step",
                         [&] { prepare(samples); });
        sums_.begin_step(active(), samples);
        check_batch_size(code_.graph, sums_.samples());
        const detail::random_key dropout = optimiser_.next_dropout(model_->random_seed());
        const training_step step{code_,   memory_,          *model_, optimiser_.groups,
                                 shared_, input_.scaling(), images,  sums_.first_sample(),
                                 loss,    dropout};
        const int legs = team_size_ > 1 ? code_.plan.pass_count : static_cast<int>(memory_.segments.size());
        const int phases_each = ranks_->is_alone() ? 1 : 2;
        std::atomic<bool> is_finite = true;
        double total_loss = 0;
        detail::run_phases(((legs + 2) * phases_each) + 1, parts_, [&](int phase, int part) {
            const int stage = phase / phases_each;
            if (phase % phases_each > 0) {
                if (part > 0) return;
                if (stage < legs && first_pass_of(stage).is_meeting()) sums_.exchange(first_pass_of(stage));
                if (stage == legs + 1) is_finite = exchange_results(total_loss, factor);
            } else if (stage == 0) {
                pack(part);
            } else if (stage <= legs) {
                run_leg(step, stage - 1, part);
            } else if (stage == legs + 1) {
                if (part == 0) total_loss = sums_.own_loss();
                if (!collect(part) || (part == 0 && !detail::is_finite(total_loss * factor))) is_finite = false;
            } else if (is_finite) {
                commit(part, update);
            }
        });
        const auto mean_loss = static_cast<float>(total_loss * factor);
        if (!is_finite) report_divergence(*model_, gradient_.data(), mean_loss, optimiser_.all_steps + 1);
        if (summarise_ != nullptr)
            summarise_(code_.graph, std::span(workers_).first(active().size()), *ranks_, activations_.data());
        ++optimiser_.steps;
        ++optimiser_.all_steps;
        return mean_loss;
    }

  private:
    shared_pass& shared(int pass) { return shared_[static_cast<std::size_t>(pass)]; }
    training_worker& worker(int part) { return workers_[static_cast<std::size_t>(part)]; }
    [[nodiscard]] std::span<const training_worker> active() const {
        return {workers_.data(), static_cast<std::size_t>(parts_)};
    }
    float* gradient_of(int node, tensor_role role) { return gradient_.data() + model_->offset_of({node, role}); }

    [[gnu::cold]] void make_kernels() {
        for (int p = 0; p < code_.plan.pass_count; ++p) {
            const pass_kernel& kernel = code_.kernels[p];
            shared(p) = {};
            if (kernel.make_convolver != nullptr)
                shared(p).convolution = kernel.make_convolver(code_.convolution_at(p));
            if (kernel.make_weight_gradient != nullptr)
                shared(p).reduction = kernel.make_weight_gradient(code_.convolution_at(p));
        }
    }

    [[gnu::cold]] void add_worker() {
        const training_worker& added = workers_.emplace_back(code_, shared_);
        for (int p = 0; p < code_.plan.pass_count; ++p)
            if (shared(p).reduction) shared(p).sums.push_back(added[code_.plan.passes[p].node].weights.data());
    }

    void prepare(index batch) {
        model_->numbers().write();  // before threads share it
        const auto teams =
            static_cast<int>(std::min<index>(threads_, detail::divide_up<index>(batch, code_.cpu.block_samples())));
        const index pass_work =
            code_.graph.total(&detail::node::multiply_adds) / code_.plan.pass_count / code_.cpu.vector_channels();
        team_size_ = static_cast<int>(std::clamp<index>((pass_work + 1) / least_share_, 1, threads_ / teams));
        parts_ = teams * team_size_;
        while (std::ssize(workers_) < parts_) add_worker();
        for (int team = 0; team < teams; ++team)
            worker(team * team_size_).assign(samples_of({team, teams}, batch, code_.cpu.block_samples()), memory_);
        input_.read(*model_);
    }

    /// A leg is what a part does between two meetings: a segment, or in a team one pass.
    [[nodiscard]] const detail::pass& first_pass_of(int leg) const {
        return code_.plan.passes[team_size_ > 1 ? leg : memory_.segments[static_cast<std::size_t>(leg)].first];
    }

    void run_leg(const training_step& step, int leg, int part) {
        const detail::segment* segment = team_size_ > 1 ? memory_.segments.data() : memory_.segments.data() + leg;
        while (team_size_ > 1 && segment->last <= leg) ++segment;
        const detail::range passes =
            team_size_ > 1 ? detail::range{leg, leg + 1} : detail::range{segment->first, segment->last};
        settle(first_pass_of(leg), part);
        const detail::share share{part % team_size_, team_size_};
        worker(part).run(step, *segment, passes, worker(part - share.part), share,
                         part == 0 ? pass_seconds_ : std::span<double>{});
    }

    /// Every step packs anew, so the model may be changed between steps.
    void pack(int part) {
        worker(part).reset();
        for (int p = 0; p < code_.plan.pass_count; ++p)
            if (shared(p).convolution)
                shared(p).convolution->pack(model_->data(code_.plan.passes[p].node, tensor_role::weight), nullptr,
                                            {part, parts_}, worker(part).workspace());
    }

    /// Each part adds up all parts' sums for itself, which is cheaper than meeting a second time.
    void settle(const detail::pass& meeting, int part) {
        if (!meeting.is_meeting()) return;
        const int node = meeting.node;
        const detail::node& layer = code_.graph[node];
        float* table = worker(part)[node].table.data();
        for (int c = 0; c < layer.out.channels; ++c) {
            const detail::batch_statistics batch = sums_.statistics(node, c);
            if (meeting.loop == loop_kind::settle_statistics) {
                set_norm(table, *model_, node, c, batch.mean, batch.variance);
            } else {
                batch.set_gradient_rows(table + c, norm_pitch(layer.out.channels), sums_.gradients(node, c),
                                        layer.setting);
            }
        }
    }

    /// Adds up a share of the gradients; a batchnorm's next running statistics wait in their places, on the first
    /// rank alone. Says if all are finite.
    bool collect(int part) {
        const detail::share share{part, parts_};
        bool is_finite = true;
        const auto put = [&](int node, tensor_role role, int channel, double value) {
            is_finite &=
                detail::is_below(gradient_of(node, role)[channel] = static_cast<float>(value), limit_bits_of(role));
        };
        for (int p = 0; p < code_.plan.pass_count; ++p)
            if (shared(p).reduction)
                is_finite &= shared(p).reduction->collect(std::span(shared(p).sums).first(active().size()), share,
                                                          gradient_of(code_.plan.passes[p].node, tensor_role::weight));
        for (int node = 0; node < code_.graph.size; ++node) {
            const detail::node& layer = code_.graph[node];

            const detail::range channels = share.of(layer.bias ? layer.out.channels : 0);
            for (auto c = static_cast<int>(channels.first); c < channels.last; ++c) {
                const detail::two_sums gradients = sums_.own_gradients(node, c);
                put(node, tensor_role::bias, c, gradients.first);
                if (layer.op != operation::batchnorm) continue;
                const detail::batch_statistics batch = sums_.statistics(node, c);
                put(node, tensor_role::weight, c, batch.weight_gradient(gradients, layer.setting));
                for (const tensor_role role : {tensor_role::running_mean, tensor_role::running_var})
                    put(node, role, c,
                        ranks_->is_first() ? batch.moved(role, model_->data(node, role)[c], layer.momentum) : 0);
            }
        }
        return is_finite;
    }

    /// Adds up the ranks' gradients and losses. Says if the sums are finite.
    bool exchange_results(double& loss, double factor) {
        ranks_->add_up({gradient_.data(), static_cast<std::size_t>(gradient_.size())});
        ranks_->add_up({&loss, 1});
        return detail::is_finite(loss * factor) && !overflowed_tensor(*model_, gradient_.data());
    }

    void commit(int part, updater update) {
        detail::for_each_tensor(code_.graph, [&](detail::tensor_id id) {
            const detail::range lines =
                detail::share{part, parts_}.of(detail::divide_up(model_->size_of(id), detail::floats_per_line));
            const index first = lines.first * detail::floats_per_line;
            const index count = lines.size() * detail::floats_per_line;
            const index offset = model_->offset_of(id) + first;
            float* values = model_->tensor(id).data() + first;
            if (part == 0 && id.role == tensor_role::running_mean) model_->numbers().write().count_batches(id.node, 1);
            if (optimiser_.groups.is_frozen(id.node)) return;
            if (detail::is_trained(id.role)) {
                const bool decays = id.role == tensor_role::weight && code_.graph[id.node].is_convolution();
                update({values, gradient_.data() + offset, optimiser_.values.write().data() + offset, model_->size(),
                        count, decays, optimiser_.groups.factor_of(id.node)});
            } else {
                std::copy_n(gradient_.data() + offset, count, values);
            }
        });
    }

    program code_;
    detail::model_state* model_;
    const detail::rank_group* ranks_;
    int threads_;
    index least_share_;
    detail::memory_plan memory_;
    input_normaliser input_;
    std::vector<shared_pass> shared_;  // [pass]
    std::vector<training_worker> workers_;
    batch_sums sums_;
    aligned_floats gradient_;
    detail::optimiser_state optimiser_;
    std::span<double> pass_seconds_;
    std::vector<activation_summary> activations_;
    decltype(&summarise_activations) summarise_ = nullptr;  // a pointer, so that other programs do not compile it
    int parts_ = 0;
    int team_size_ = 1;
};

}  // namespace kiln::cpu::inline KILN_ISA
