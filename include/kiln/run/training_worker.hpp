#pragma once

#include <memory>
#include <vector>

#include <kiln/core/function_ref.hpp>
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
    const std::vector<shared_pass>& shared;
    const input_loader& input;
    const float* images;
    index batch;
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
    };

    [[gnu::cold]] training_worker(const program& code, const std::vector<shared_pass>& shared)
        : layers_(static_cast<std::size_t>(code.graph.size)), sample_(2 * code.graph.output().size()) {
        for (int node = 0; node < code.graph.size; ++node) {
            const detail::node& layer = code.graph[node];
            if (layer.bias) (*this)[node].gradients = channel_sums(layer.out.channels);
            if (layer.op != operation::batchnorm) continue;
            (*this)[node].values = channel_sums(layer.out.channels);
            (*this)[node].table = aligned_floats(norm_rows * norm_pitch(layer.out.channels));
        }
        index workspace = 0;
        for (int p = 0; p < code.plan.pass_count; ++p) {
            const shared_pass& each = shared[static_cast<std::size_t>(p)];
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
        }
    }

    void run(const training_step& step, const detail::segment& passes, std::span<double> pass_seconds) {
        for_each_chunk(samples_, lanes, chunk_size(passes), [&](const chunk& samples) {
            const buffer_map buffers{step.memory,
                                     scratch_.data(),
                                     chunk_size(passes),
                                     workspace_.data(),
                                     kept_.data(),
                                     blocks(),
                                     (samples.first_sample - samples_.first) / lanes};
            for (int p = passes.first; p < passes.last; ++p) {
                const detail::pass_clock clock{pass_seconds, p};
                run_pass(step, p, buffers, samples);
            }
        });
    }

    [[nodiscard]] layer_sums& operator[](int node) { return layers_[static_cast<std::size_t>(node)]; }
    [[nodiscard]] const layer_sums& operator[](int node) const { return layers_[static_cast<std::size_t>(node)]; }
    [[nodiscard]] float* workspace() { return workspace_.data(); }
    [[nodiscard]] double loss() const { return loss_; }

  private:
    [[nodiscard]] index blocks() const { return detail::divide_up<index>(samples_.size(), lanes); }
    [[nodiscard]] int chunk_size(const detail::segment& passes) const {
        return static_cast<int>(std::min<index>(detail::chunk_blocks(passes), blocks()));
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
            case step_kind::measure_gradient:
            case step_kind::sum_gradient: return {own.gradients.vectors(), own.table.data(), &own.gradients};
            default: return {nullptr, own.table.data(), nullptr};
        }
    }

    void run_loss(const training_step& step, const chunk& samples, const float* outputs, float* gradients) {
        const shape size = step.code.graph.output();
        const map_format format{size, this_target};
        float* output = sample_.data();
        float* gradient = output + size.size();
        if (samples.live_lanes < lanes) std::fill_n(gradients, size.size() * lanes, 0.0F);
        for (index block = 0; block < samples.blocks; ++block) {
            for (int lane = 0; lane < samples.live_lanes; ++lane) {
                format.read(outputs + (block * format.block_floats()), lane, output);
                loss_ += step.loss(samples.first_sample + (block * lanes) + lane, output, gradient);
                format.write(gradient, gradients + (block * format.block_floats()), lane);
            }
        }
    }

    void run_pass(const training_step& step, int number, const buffer_map& buffers, const chunk& samples) {
        const detail::pass& each = step.code.plan.passes[number];
        float* target = buffers[each.target];
        if (each.is_meeting()) return;
        if (each.loop == loop_kind::load) return step.input.load(step.images, samples, {}, target);
        if (each.loop == loop_kind::loss) return run_loss(step, samples, buffers[each.source], target);
        const detail::node& layer = step.code.graph[each.node];
        const shared_pass& shared = step.shared[static_cast<std::size_t>(number)];
        if (each.loop == loop_kind::clear) {
            std::fill_n(target, step.code.plan.buffers[each.target].size() * samples.blocks * lanes, 0.0F);
        } else if (each.loop == loop_kind::draw_mask) {
            for (index first = 0; first < index{samples.blocks} * lanes; first += lanes)
                draw_mask(layer, step.dropout[each.node], samples.first_sample + first, samples.live_lanes,
                          target + (first * layer.in.size()));
        } else if (each.loop == loop_kind::weight_gradient) {
            // A transposed convolution is the direct one with input and output exchanged.
            const bool exchanged = layer.op == operation::conv_transpose;
            shared.reduction->add(buffers[exchanged ? each.second : each.source],
                                  buffers[exchanged ? each.source : each.second], samples.blocks,
                                  (*this)[each.node].weights.data(), workspace_.data());
        } else {
            run_kernel(step.code, number, shared.convolution.get(), buffers, samples, {},
                       [&](const detail::step& part) { return bind(step, part); });
        }
    }

    std::vector<layer_sums> layers_;  // [node]
    aligned_floats sample_;           // one output, then its gradient
    aligned_floats workspace_;
    aligned_floats scratch_;
    aligned_floats kept_;
    detail::range samples_;
    double loss_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
