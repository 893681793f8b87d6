#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <kiln/core/pass_clock.hpp>
#include <kiln/core/shape_format.hpp>
#include <kiln/cpu/gather.hpp>
#include <kiln/cpu/weight_gradient.hpp>
#include <kiln/plan/memory.hpp>
#include <kiln/run/model_state.hpp>
#include <kiln/run/program.hpp>

/// Walking a plan: what inference and training have in common.
namespace kiln::cpu::inline KILN_ISA {

using detail::aligned_floats;
using detail::loop_kind;
using detail::tensor_role;

/// A model's input normalisation, one pair for each channel.
class input_scaling {
  public:
    explicit input_scaling(int channels) : mean_(channels), scale_(channels) {}

    void read(const detail::model_state& model) {
        const auto& chosen = model.input_normalisation();
        for (int channel = 0; channel < model.graph().input.channels; ++channel) {
            const std::size_t i = chosen && chosen->mean().size() > 1 ? static_cast<std::size_t>(channel) : 0;
            mean_.data()[channel] = chosen ? chosen->mean()[i] : 0;
            scale_.data()[channel] = chosen ? 1 / chosen->deviation()[i] : 1;
        }
    }

    void load(const float* images, int count, const shape& size, float* block) const {
        load_block(images, count, size, mean_.data(), scale_.data(), block);
    }

  private:
    aligned_floats mean_;
    aligned_floats scale_;
};

/// What all threads share of one layer.
struct shared_layer {
    gather forwards;
    gather backwards;
    weight_gradient reduction;
    std::vector<const float*> sums;  // of the weight gradient, for each thread
};

/// Samples that go through a segment together. Only a chunk of one block may have unused lanes.
struct chunk {
    index first_sample = 0;
    int blocks = 1;
    int live_lanes = lanes;
};

/// Cuts samples into even chunks of at most `most_blocks`; a last, part-filled block is a chunk of its own.
template <class Visitor>
void for_each_chunk(detail::range samples, int most_blocks, Visitor visit) {
    const index whole = samples.size() / lanes;
    const auto count = static_cast<int>(detail::divide_up<index>(whole, most_blocks));
    const auto rest = static_cast<int>(samples.size() % lanes);
    for (int i = 0; i < count + (rest > 0 ? 1 : 0); ++i) {
        const detail::range blocks = i < count ? detail::share{i, count}.of(whole) : detail::range{whole, whole + 1};
        visit(chunk{samples.first + (blocks.first * lanes), static_cast<int>(blocks.size()), i < count ? lanes : rest});
    }
}

/// The samples of one part of a batch: whole blocks, except at the batch's end.
inline detail::range samples_of(detail::share share, index batch) {
    const detail::range blocks = share.of(detail::divide_up<index>(batch, lanes));
    return {blocks.first * lanes, std::min(blocks.last * lanes, batch)};
}

/// Fills one channel of a batchnorm's table.
inline void set_norm(float* table, const detail::model_state& model, int node, int channel, double mean,
                     double variance) {
    const detail::node& layer = model.graph()[node];
    const index pitch = norm_pitch(layer.out.channels);
    table[(mean_row * pitch) + channel] = static_cast<float>(mean);
    table[(scale_row * pitch) + channel] =
        static_cast<float>(model.data(node, tensor_role::weight)[channel] / std::sqrt(variance + layer.setting));
    table[(shift_row * pitch) + channel] = model.data(node, tensor_role::bias)[channel];
}

/// Where a thread's buffers are while it works on one chunk.
struct buffer_map {
    const detail::memory_plan& memory;
    float* scratch;
    index scratch_blocks;
    float* kept = nullptr;
    index kept_blocks = 0;
    index first_block = 0;  // of the chunk, among the kept

    [[nodiscard]] float* operator[](int buffer) const {
        if (buffer == detail::no_buffer) return nullptr;
        const detail::placement& place = memory.buffers[static_cast<std::size_t>(buffer)];
        if (place.is_kept()) return kept + (((place.offset * kept_blocks) + (place.size * first_block)) * lanes);
        return scratch + (place.offset * scratch_blocks * lanes);
    }
};

/// Runs a pass that has a gathering, mapping or layer kernel. `bind(step)` gives each step its table and sums.
template <class Binder>
void run_kernel(const program& code, int number, const shared_layer& shared, const buffer_map& buffers,
                const chunk& samples, Binder bind) {
    const detail::pass& each = code.plan.passes[number];
    const pass_kernel& kernel = code.kernels[number];
    const detail::node& layer = code.graph[each.node];
    if (kernel.layer != nullptr)
        return kernel.layer(
            {layer, samples.blocks, buffers[each.source], buffers[each.second], buffers[each.target], each.operand});
    step_arguments arguments;
    arguments.live_lanes = samples.live_lanes;
    for (int i = 0; i < each.steps.size; ++i)
        arguments.steps[i] =
            each.steps[i].buffer == detail::no_buffer ? bind(each.steps[i]) : step_data{buffers[each.steps[i].buffer]};
    if (kernel.map != nullptr) {
        kernel.map({buffers[each.source], buffers[each.second], samples.blocks * layer.out.pixels()}, arguments);
    } else if (each.loop == loop_kind::conv) {
        shared.forwards.run(kernel.gather, buffers[each.source], samples.blocks, arguments);
    } else {
        shared.backwards.run(kernel.gather, buffers[each.second], samples.blocks, arguments);
    }
    for (int i = 0; i < each.steps.size; ++i)
        if (arguments.steps[i].sums != nullptr) arguments.steps[i].sums->flush(samples.live_lanes);
}

inline void load_chunk(const input_scaling& scaling, const shape& size, const float* images, const chunk& samples,
                       float* buffer) {
    for (index block = 0; block < samples.blocks; ++block)
        scaling.load(images + ((samples.first_sample + (block * lanes)) * size.size()), samples.live_lanes, size,
                     buffer + (block * lanes * size.size()));
}

/// How many images a span holds.
inline index count_images(std::size_t floats_given, const shape& size) {
    const auto given = static_cast<index>(floats_given);
    if (given % size.size() != 0)
        detail::fail("images holds {} floats, which is not a whole number of {} images ({} floats each)", given,
                     to_string(size), size.size());
    return given / size.size();
}

}  // namespace kiln::cpu::inline KILN_ISA
