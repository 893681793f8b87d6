#pragma once

#include <memory>
#include <vector>

#include <kiln/core/function_ref.hpp>
#include <kiln/run/parameter_groups.hpp>
#include <kiln/run/worker.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Returns one sample's loss, before the mean's division, and writes the gradient of the mean.
using sample_loss = detail::function_ref<double(index sample, const float* output, float* gradient)>;

/// What all threads share of one pass that multiplies.
struct shared_pass {
    std::unique_ptr<convolver> convolution;
    std::unique_ptr<weight_gradient> reduction;
    std::vector<const float*> sums;  // of the reduction, for each thread
};

/// What the threads of one training step share.
struct training_step {
    const program& code;
    const detail::memory_plan& memory;
    const detail::model_state& model;
    const detail::parameter_groups& groups;
    const std::vector<shared_pass>& shared;
    input_scaling scaling;
    const float* images;
    index first_sample;  // of these, in the batch of all ranks
    sample_loss loss;
    detail::random_key dropout;
};

/// One part of a batch, on its way forwards and back. It adds up its own samples' statistics and gradients.
class alignas(64) training_worker {
  public:
    struct layer_sums {
        aligned_floats table;  // of a batchnorm; every worker works out the same
        channel_sums values;
        channel_sums gradients;
        aligned_floats weights;
        std::unique_ptr<activation_tally> activations;  // if the program observes them
    };

    [[gnu::cold]] training_worker(const program& code, const std::vector<shared_pass>& shared)
        : layers_(static_cast<std::size_t>(code.graph.size)),
          sample_(2 * code.graph.output().size()),
          block_samples_(code.cpu.block_samples()) {
        for (int node = 0; node < code.graph.size; ++node) {
            const detail::node& layer = code.graph[node];
            if (layer.bias) (*this)[node].gradients = channel_sums(layer.out.channels, code.cpu);
            if (layer.op != operation::batchnorm) continue;
            (*this)[node].values = channel_sums(layer.out.channels, code.cpu);
            (*this)[node].table = aligned_floats(norm_rows * norm_pitch(layer.out.channels));
        }
        index workspace = 0;
        for (int p = 0; p < code.plan.pass_count; ++p) {
            const shared_pass& each = shared[static_cast<std::size_t>(p)];
            for (const detail::step& part : code.plan.passes[p].steps)
                if (part.kind == step_kind::observe)
                    (*this)[part.node].activations = std::make_unique<activation_tally>();
            if (each.convolution) workspace = std::max(workspace, code.convolution_at(p).scratch());
            if (!each.reduction) continue;
            workspace = std::max(workspace, each.reduction->scratch_count());
            (*this)[code.plan.passes[p].node].weights = aligned_floats(each.reduction->sum_count());
        }
        workspace_ = aligned_floats(workspace);
    }

    /// Allocates only if these samples need more memory than any before.
    void assign(detail::range samples, const detail::memory_plan& memory) {
        samples_ = samples;
        index scratch = 0;
        for (const detail::segment& passes : memory.segments)
            scratch = std::max(scratch, passes.scratch * chunk_size(passes));
        grow(scratch_, scratch);
        grow(kept_, memory.kept * blocks());
    }

    void reset() {
        loss_ = 0;
        for (layer_sums& layer : layers_) {
            layer.values.reset();
            layer.gradients.reset();
            layer.weights.clear();
            if (layer.activations) (*layer.activations).reset();
        }
    }

    /// Takes the samples of `owner`, in its maps, through a share of these passes of a segment.
    void run(const training_step& step, const detail::segment& segment, detail::range passes, training_worker& owner,
             detail::share share, std::span<double> pass_seconds) {
        const int most_blocks = owner.chunk_size(segment);
        for_each_chunk(owner.samples_, block_samples_, most_blocks, [&](const chunk& samples) {
            const buffer_map buffers{.memory = step.memory,
                                     .scratch = owner.scratch_.data(),
                                     .scratch_blocks = most_blocks,
                                     .workspace = workspace_.data(),
                                     .images = step.images + (samples.first_sample * step.code.graph.input.size()),
                                     .scaling = step.scaling,
                                     .kept = owner.kept_.data(),
                                     .kept_blocks = owner.blocks(),
                                     .first_block = (samples.first_sample - owner.samples_.first) / block_samples_};
            for (auto p = static_cast<int>(passes.first); p < passes.last; ++p) {
                const detail::pass_clock clock{pass_seconds, p};
                run_pass(step, p, buffers, samples, share);
            }
        });
    }

    [[nodiscard]] layer_sums& operator[](int node) { return layers_[static_cast<std::size_t>(node)]; }
    [[nodiscard]] const layer_sums& operator[](int node) const { return layers_[static_cast<std::size_t>(node)]; }
    [[nodiscard]] float* workspace() { return workspace_.data(); }
    [[nodiscard]] double loss() const { return loss_; }

  private:
    [[nodiscard]] index blocks() const { return detail::divide_up<index>(samples_.size(), block_samples_); }
    [[nodiscard]] int chunk_size(const detail::segment& passes) const {
        return static_cast<int>(std::min<index>(detail::chunk_blocks(passes, lanes / block_samples_), blocks()));
    }

    static void grow(aligned_floats& memory, index size) {
        if (memory.size() >= size) return;
        memory = {};  // first, so that both are never held
        memory = aligned_floats(size);
    }

    step_data bind(const training_step& step, const detail::step& part) {
        layer_sums& own = (*this)[part.node];
        switch (part.kind) {
            case step_kind::add_bias: return {nullptr, step.model.data(part.node, tensor_role::bias), nullptr};
            case step_kind::measure: return {own.values.vectors(), own.values.pivots(), &own.values};
            case step_kind::observe: return own.activations->as_step_data();
            case step_kind::measure_gradient:
            case step_kind::sum_gradient: return {own.gradients.vectors(), own.table.data(), &own.gradients};
            default: return {nullptr, own.table.data(), nullptr};
        }
    }

    void run_loss(const training_step& step, const chunk& samples, const float* outputs, float* gradients) {
        const shape size = step.code.graph.output();
        const map_format format{size, step.code.cpu};
        float* output = sample_.data();
        float* gradient = output + size.size();
        if (samples.live_lanes < block_samples_) std::fill_n(gradients, format.block_floats(), 0.0F);
        for (index block = 0; block < samples.blocks; ++block) {
            for (int lane = 0; lane < samples.live_lanes; ++lane) {
                format.read(outputs + (block * format.block_floats()), lane, output);
                loss_ += step.loss(samples.first_sample + (block * block_samples_) + lane, output, gradient);
                format.write(gradient, gradients + (block * format.block_floats()), lane);
            }
        }
    }

    void run_pass(const training_step& step, int number, const buffer_map& buffers, const chunk& samples,
                  detail::share share) {
        const detail::pass& each = step.code.plan.passes[number];
        float* target = buffers[each.target];
        const bool is_for_one = each.loop == loop_kind::loss || each.loop == loop_kind::draw_mask;
        if (each.is_meeting() || (is_for_one && share.part > 0)) return;
        if (each.loop == loop_kind::load)
            return load_chunk({step.code.graph.input, step.code.cpu, has_tight_input(step.code.graph, step.code.cpu)},
                              buffers.images, buffers.scaling, samples, share, target);
        if (each.loop == loop_kind::loss) return run_loss(step, samples, buffers[each.source], target);
        const detail::node& layer = step.code.graph[each.node];
        const shared_pass& shared = step.shared[static_cast<std::size_t>(number)];
        if (each.loop == loop_kind::clear) {
            const detail::range vectors =
                share.of(step.code.cpu.block_floats(step.code.plan.buffers[each.target]) / lanes * samples.blocks);
            std::fill_n(target + (vectors.first * lanes), vectors.size() * lanes, 0.0F);
        } else if (each.loop == loop_kind::draw_mask) {
            for (index block = 0; block < samples.blocks; ++block)
                draw_mask(layer, step.code.cpu, step.dropout[each.node],
                          step.first_sample + samples.first_sample + (block * block_samples_), samples.live_lanes,
                          target + (block * step.code.cpu.block_floats(layer.in)));
        } else if (each.loop == loop_kind::weight_gradient) {
            if (step.groups.is_frozen(each.node)) return;
            // A transposed convolution is the direct one with input and output exchanged.
            const bool exchanged = layer.op == operation::conv_transpose;
            shared.reduction->add({buffers[exchanged ? each.second : each.source],
                                   buffers[exchanged ? each.source : each.second], samples.blocks, share,
                                   (*this)[each.node].weights.data(), workspace_.data()});
        } else {
            run_kernel(step.code, number, shared.convolution.get(), buffers, samples, share,
                       [&](const detail::step& part) { return bind(step, part); });
        }
    }

    std::vector<layer_sums> layers_;  // [node]
    aligned_floats sample_;           // one output, then its gradient
    aligned_floats workspace_;
    aligned_floats scratch_;
    aligned_floats kept_;
    int block_samples_;
    detail::range samples_;
    double loss_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
