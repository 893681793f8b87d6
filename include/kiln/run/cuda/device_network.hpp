#pragma once

#include <memory>
#include <vector>

#include <kiln/gpu/runtime.hpp>
#include <kiln/gpu/update.hpp>
#include <kiln/run/tables.hpp>

namespace kiln::gpu {

class device_network;

/// Puts a whole step or prediction in the network's stream.
class runner {
  public:
    runner() = default;
    runner(const runner&) = delete;
    runner& operator=(const runner&) = delete;
    virtual ~runner() = default;

    virtual void run(const step_order& order) = 0;
};

/// A network in one mode, without its type.
struct program {
    detail::graph_view graph;
    detail::plan_view plan;
    device_target gpu;
    detail::device_sizes sizes;
    const detail::layer_places* layers = nullptr;
    bool trains = false;
    std::unique_ptr<runner> (*make_runner)(device_network&) = nullptr;
    bool uses_tf32 = gpu.has_channels_last;  // each is fastest with the other
};

/// A program, and a model's numbers on the GPU in all the forms that its kernels read.
class device_network {
  public:
    [[gnu::cold]] device_network(const program& code, const detail::model_state& model)
        : code_(code),
          records_(records_of(model)),
          model_(model.size(), weights),
          tables_(code.sizes.tables, weights),
          packed_(code.sizes.packed, weights),
          sums_(index{code.sizes.sums} * sum_copy_count(), weights) {
        queue_.clear(sums_);
        runner_ = code.make_runner(*this);
    }
    device_network(const device_network&) = delete;
    device_network& operator=(const device_network&) = delete;
    ~device_network() = default;

    [[nodiscard]] const program& code() const { return code_; }
    [[nodiscard]] const stream& queue() const { return queue_; }
    [[nodiscard]] const std::vector<tensor_record>& records() const { return records_; }
    [[nodiscard]] network_arrays arrays() const {
        return {model_.data(),
                tables_.data(),
                packed_.data(),
                partials_.data(),
                maps_.data(),
                {sums_.data(), code_.sizes.sums, sum_copy_count()},
                loss};
    }
    /// Counts the uploads, for runners that derive something from the weights.
    [[nodiscard]] index version() const { return version_; }

    /// Says whether either has moved.
    bool reserve(index map_floats, index partial_floats) {
        const bool moved = partials_.reserve(partial_floats, "the gradients");
        return maps_.reserve(map_floats, "the batch's feature maps") || moved;
    }

    void run(const step_order& order) { runner_->run(order); }

    [[gnu::cold]] void upload(const detail::model_state& model) {
        detail::aligned_floats values = model.numbers().read().values;
        detail::aligned_floats tables{tables_.size()};
        detail::aligned_floats packed{packed_.size()};
        const int channels = code_.graph.input.channels;
        for (int c = 0; c < channels; ++c)
            std::tie(tables.data()[c], tables.data()[detail::norm_pitch(channels) + c]) = model.input_mean_and_scale(c);
        if (!code_.trains) fold_batchnorms(model, values.data(), tables.data());
        for (const tensor_record& tensor : records_) {
            for (int i = 0; i < tensor.size; ++i)
                tensor.write_copies(i, values.data()[tensor.offset + i], tables.data(), packed.data());
            if (code_.trains && tensor.role == tensor_role::running_var)
                std::fill_n(tables.data() + row_of(tensor.node, detail::eps_row), tensor.size,
                            static_cast<float>(tensor.eps));
        }
        queue_.copy(values.data(), model_.size(), model_.data());
        queue_.copy(tables.data(), tables_.size(), tables_.data());
        queue_.copy_now(packed.data(), packed_.size(), packed_.data());
        ++version_;
    }

    // Set once, before the first step of training.
    loss_view loss{};
    optimiser_arrays optimiser{};

  private:
    static constexpr const char* weights = "the weights";

    [[nodiscard]] int sum_copy_count() const { return code_.gpu.is_resident() ? 1 : 16; }
    [[nodiscard]] int row_of(int node, int row) const {
        return code_.layers[node].table + (row * static_cast<int>(detail::norm_pitch(code_.graph[node].out.channels)));
    }

    [[nodiscard]] std::vector<tensor_record> records_of(const detail::model_state& model) const {
        std::vector<tensor_record> all;
        for_each_tensor(code_.graph, [&](detail::tensor_id id) {
            const detail::node& layer = code_.graph[id.node];
            const auto size = static_cast<int>(model.size_of(id));
            tensor_record& made =
                all.emplace_back(tensor_record{.offset = static_cast<int>(model.offset_of(id)),
                                               .size = size,
                                               .node = id.node,
                                               .role = id.role,
                                               .is_convolution = layer.is_convolution(),
                                               .row_pitch = code_.gpu.is_resident() ? code_.sizes.partials : size,
                                               .places = code_.layers[id.node],
                                               .pixels = static_cast<double>(layer.out.pixels()),
                                               .eps = static_cast<float>(layer.setting),
                                               .momentum = layer.momentum});
            if (!code_.trains || !is_trained(id.role) || made.is_filter()) return;
            const int norm_row = id.role == tensor_role::weight ? detail::weight_row : int{detail::shift_row};
            made.table_row = row_of(id.node, layer.is_convolution() ? 0 : norm_row);
        });
        return all;
    }

    void fold_batchnorms(const detail::model_state& model, float* values, float* tables) const {
        const detail::inference_tables folded{model, code_.plan};
        for (int node = 0; node < code_.graph.size; ++node)
            if (folded[node].size() > 0)
                std::copy_n(folded[node].data(), folded[node].size(), tables + row_of(node, 0));
        for (const detail::pass& each : std::span(code_.plan.passes, static_cast<std::size_t>(code_.plan.pass_count))) {
            const float* scales = folded.folded_scales(each);
            if (scales == nullptr) continue;
            const detail::packed_weights direct = code_.layers[each.node].copies.direct;
            const bool is_transposed = code_.graph[each.node].op == detail::operation::conv_transpose;
            detail::index at = model.offset_of({each.node, tensor_role::weight});
            for (int output = 0; output < direct.groups * direct.outputs; ++output) {
                for (int input = 0; input < direct.inputs; ++input) {
                    const float scale =
                        scales[is_transposed ? (output / direct.outputs * direct.inputs) + input : output];
                    for (int tap = 0; tap < direct.taps; ++tap) values[at++] *= scale;
                }
            }
        }
    }

    program code_;
    stream queue_;
    std::vector<tensor_record> records_;
    device_array<float> model_;
    device_array<float> tables_;
    device_array<float> packed_;
    device_array<double> sums_;
    device_array<float> partials_;
    device_array<float> maps_;
    index version_ = 0;
    std::unique_ptr<runner> runner_;
};

}  // namespace kiln::gpu
