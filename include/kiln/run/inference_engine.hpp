#pragma once

#include <span>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/run/worker.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The floats that an engine with one thread allocates.
constexpr index inference_floats(const detail::graph_view& graph, const detail::plan_view& plan) {
    const detail::segment passes = detail::plan_memory(graph, plan).segments[0];
    index total = passes.scratch * detail::chunk_blocks(passes, lanes) * lanes;
    for (const detail::node& layer : graph) {
        if (layer.is_convolution())
            total += plan_gather(convolution_of(layer), this_target).packed_weights() + norm_pitch(layer.out.channels);
        if (layer.op == operation::batchnorm) total += gradient_mean_row * norm_pitch(layer.out.channels);
    }
    return total;
}

/// A `predictor` without its type.
class inference_engine {
  public:
    [[gnu::cold]] inference_engine(const program& code, const detail::model_state& model, int threads)
        : code_(code),
          memory_(detail::plan_memory(code.graph, code.plan)),
          chunk_blocks_(detail::chunk_blocks(memory_.segments[0], lanes)),
          scaling_(code.graph.input.channels),
          layers_(static_cast<std::size_t>(code.graph.size)),
          tables_(layers_.size()) {
        for (int thread = detail::resolve_threads(threads); thread > 0; --thread)
            scratch_.emplace_back(memory_.segments[0].scratch * chunk_blocks_ * lanes);
        scaling_.read(model);
        for (int node = 0; node < code.graph.size; ++node)
            if (code.graph[node].op == operation::batchnorm) read_batchnorm(model, node);
        for (int p = 0; p < code.plan.pass_count; ++p)
            if (code.plan.passes[p].loop == loop_kind::conv) pack(model, code.plan.passes[p]);
    }

    void predict(std::span<const float> images, std::span<float> outputs) {
        const index count = count_images(images.size(), code_.graph.input);
        const index wanted = count * code_.graph.output().size();
        if (std::ssize(outputs) != wanted)
            detail::fail("outputs holds {} floats, but {} images give {} ({} each)", outputs.size(), count, wanted,
                         to_string(code_.graph.output()));
        if (count == 0) return;
        const auto parts =
            static_cast<int>(std::min<index>(std::ssize(scratch_), detail::divide_up<index>(count, lanes)));
        detail::run_phases(1, parts, [&](int /*phase*/, int part) {
            const buffer_map buffers{memory_, scratch_[static_cast<std::size_t>(part)].data(), chunk_blocks_};
            for_each_chunk(samples_of({part, parts}, count), chunk_blocks_, [&](const chunk& samples) {
                for (int p = 0; p < code_.plan.pass_count; ++p) {
                    const detail::pass_clock clock{part == 0 ? pass_seconds_ : std::span<double>{}, p};
                    run_pass(p, buffers, samples, images.data(), outputs.data());
                }
            });
        });
    }

    /// From now on, adds the first thread's time in each pass to `seconds`.
    void time_passes(std::span<double> seconds) { pass_seconds_ = seconds; }

  private:
    float* table_of(int node) { return tables_[static_cast<std::size_t>(node)].data(); }

    [[gnu::cold]] void read_batchnorm(const detail::model_state& model, int node) {
        const int channels = code_.graph[node].out.channels;
        tables_[static_cast<std::size_t>(node)] = aligned_floats(gradient_mean_row * norm_pitch(channels));
        for (int c = 0; c < channels; ++c)
            set_norm(table_of(node), model, node, c, model.data(node, tensor_role::running_mean)[c],
                     model.data(node, tensor_role::running_var)[c]);
    }

    [[gnu::cold]] void pack(const detail::model_state& model, const detail::pass& each) {
        const detail::node& layer = code_.graph[each.node];
        const index pitch = norm_pitch(layer.out.channels);
        const float* folded = each.folded_batchnorm < 0 ? nullptr : table_of(each.folded_batchnorm);
        gather& packed = layers_[static_cast<std::size_t>(each.node)].forwards = gather(convolution_of(layer));
        packed.pack(model.data(each.node, tensor_role::weight),
                    folded == nullptr ? nullptr : folded + (scale_row * pitch), {});
        tables_[static_cast<std::size_t>(each.node)] = aligned_floats(pitch);
        for (int c = 0; c < layer.out.channels; ++c) {
            const float bias = layer.bias ? model.data(each.node, tensor_role::bias)[c] : 0;
            table_of(each.node)[c] = folded == nullptr
                                         ? bias
                                         : ((bias - folded[(mean_row * pitch) + c]) * folded[(scale_row * pitch) + c]) +
                                               folded[(shift_row * pitch) + c];
        }
    }

    void run_pass(int number, const buffer_map& buffers, const chunk& samples, const float* images, float* outputs) {
        const detail::pass& each = code_.plan.passes[number];
        if (each.loop == loop_kind::load) {
            load_chunk(scaling_, code_.graph.input, images, samples, buffers[each.target]);
        } else if (each.loop == loop_kind::unload) {
            const shape size = code_.graph.output();
            for (index block = 0; block < samples.blocks; ++block)
                for (int lane = 0; lane < samples.live_lanes; ++lane)
                    read_lane(buffers[each.source] + (block * lanes * size.size()), lane, size,
                              outputs + ((samples.first_sample + (block * lanes) + lane) * size.size()));
        } else {
            run_kernel(code_, number, layers_[static_cast<std::size_t>(each.node)], buffers, samples,
                       [&](const detail::step& part) { return step_data{.table = table_of(part.node)}; });
        }
    }

    program code_;
    detail::memory_plan memory_;
    int chunk_blocks_;
    std::span<double> pass_seconds_;
    input_scaling scaling_;
    std::vector<shared_layer> layers_;     // [node]
    std::vector<aligned_floats> tables_;   // [node]: a convolution's bias, or a batchnorm's table
    std::vector<aligned_floats> scratch_;  // [thread]
};

}  // namespace kiln::cpu::inline KILN_ISA
