#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/core/bytes.hpp>
#include <kiln/core/mirrored.hpp>
#include <kiln/core/preprocessing.hpp>
#include <kiln/core/random.hpp>
#include <kiln/net/tensors.hpp>
#include <kiln/run/classes.hpp>
#include <kiln/run/normalisation.hpp>

namespace kiln::detail {

[[gnu::cold]] inline std::string tensor_name(const graph_view& graph, tensor_id id) {
    return std::string(graph[id.node].name.text).append(suffix_of(id.role));
}

/// What training changes.
struct learnt_numbers {
    aligned_floats values;
    std::vector<std::int64_t> batches_tracked;  // [node]

    /// A file may hold any count, so this stops at the largest.
    void count_batches(int node, std::int64_t batches) {
        std::int64_t& count = batches_tracked[static_cast<std::size_t>(node)];
        count = std::min(count, std::numeric_limits<std::int64_t>::max() - batches) + batches;
    }
};

/// All that a `model` holds, without its type. Tensors lie in one array, each from the start of a cache line;
/// gradients and optimiser states use the same offsets.
class model_state {
  public:
    /// Every tensor is zero.
    [[gnu::cold]] explicit model_state(const graph_view& graph)
        : graph_(graph), offsets_(static_cast<std::size_t>(graph.size)) {
        for_each_tensor(graph, [&](tensor_id id) {
            offsets_[static_cast<std::size_t>(id.node)][static_cast<std::size_t>(id.role)] = size_;
            size_ += round_up(size_of(id), floats_per_line);
        });
        numbers_ = learnt_numbers{aligned_floats(size_), std::vector<std::int64_t>(offsets_.size())};
    }

    /// PyTorch's initial values: uniform on +-1 / sqrt(fan in), and a batchnorm that changes nothing.
    void initialise(seed from) {
        seed_ = from;
        int drawn = 0;
        for_each_tensor(graph_, [&](tensor_id id) {
            const node& layer = graph_[id.node];
            const std::span<float> values = tensor(id);
            if (!layer.is_convolution()) {
                std::fill(values.begin(), values.end(),
                          id.role == tensor_role::weight || id.role == tensor_role::running_var ? 1.0F : 0.0F);
                return;
            }
            const index fan_in = layer.weight_count() / tensor_dimensions(layer, tensor_role::weight).sizes[0];
            const float bound = 1 / std::sqrt(static_cast<float>(fan_in));
            const random_key key = random_key{from, random_use::weights}[drawn++];
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] = ((2 * key.uniform(static_cast<std::uint32_t>(i))) - 1) * bound;
        });
    }

    [[nodiscard]] const graph_view& graph() const { return graph_; }
    [[nodiscard]] seed random_seed() const { return seed_; }

    [[nodiscard]] index size() const { return size_; }
    [[nodiscard]] index size_of(tensor_id id) const { return tensor_size(graph_[id.node], id.role); }
    [[nodiscard]] index offset_of(tensor_id id) const {
        return offsets_[static_cast<std::size_t>(id.node)][static_cast<std::size_t>(id.role)];
    }
    [[nodiscard]] std::span<float> tensor(tensor_id id) {
        return {numbers_.write().values.data() + offset_of(id), static_cast<std::size_t>(size_of(id))};
    }
    [[nodiscard]] std::span<const float> tensor(tensor_id id) const {
        return {numbers_.read().values.data() + offset_of(id), static_cast<std::size_t>(size_of(id))};
    }
    [[nodiscard]] const float* data(int node, tensor_role role) const {
        return numbers_.read().values.data() + offset_of({node, role});
    }

    [[nodiscard]] mirrored<learnt_numbers>& numbers() { return numbers_; }
    [[nodiscard]] const mirrored<learnt_numbers>& numbers() const { return numbers_; }

    /// PyTorch's `num_batches_tracked` of a batchnorm.
    [[nodiscard]] std::int64_t& batches_tracked(int node) {
        return numbers_.write().batches_tracked[static_cast<std::size_t>(node)];
    }
    [[nodiscard]] const std::int64_t& batches_tracked(int node) const {
        return numbers_.read().batches_tracked[static_cast<std::size_t>(node)];
    }

    [[nodiscard]] const std::optional<normalisation>& input_normalisation() const { return normalisation_; }
    [[gnu::cold]] void set_normalisation(normalisation chosen) {
        if (chosen.mean().size() != 1 && std::ssize(chosen.mean()) != graph_.input.channels)
            fail("the normalisation is for {} channels, but the network's input has {}", chosen.mean().size(),
                 graph_.input.channels);
        numbers_.write();  // a mirror includes it
        normalisation_ = std::move(chosen);
    }
    /// What is taken from a channel of the input, and what it is then multiplied by.
    [[nodiscard]] std::pair<float, float> input_mean_and_scale(int channel) const {
        if (!normalisation_) return {0, 1};
        const std::size_t i = normalisation_->mean().size() > 1 ? static_cast<std::size_t>(channel) : 0;
        return {normalisation_->mean()[i], 1 / normalisation_->deviation()[i]};
    }

    [[nodiscard]] const preprocessing& image_preprocessing() const { return preprocessing_; }
    void set_preprocessing(const preprocessing& chosen) {
        chosen.check();
        preprocessing_ = chosen;
    }

    [[nodiscard]] const class_list& classes() const { return classes_; }
    [[gnu::cold]] void set_classes(class_list chosen) {
        chosen.check(graph_.output().channels);
        classes_ = std::move(chosen);
    }

    /// All that training changes, as bytes: the tensors as they lie here, then the counters.
    [[nodiscard]] std::string snapshot() const {
        const auto& [values, counters] = numbers_.read();
        return std::string(bytes_of(values.data(), size())).append(bytes_of(counters.data(), std::ssize(counters)));
    }
    void restore(std::string_view bytes) {
        auto& [values, counters] = numbers_.write();
        if (bytes.size() != bytes_of(values.data(), size()).size() + std::span(counters).size_bytes())
            fail("the kept weights are of another network");
        take_bytes(bytes, values.data(), size());
        take_bytes(bytes, counters.data(), std::ssize(counters));
    }

    /// Takes over another's numbers. Its layers are the same, but its input's size may differ.
    void adopt(const model_state& other) {
        for_each_tensor(graph_, [&](tensor_id id) {
            if (size_of(id) != other.size_of(id))
                fail(
                    "{} has {} values at this input size and {} at the other; an adaptive pool before flatten makes "
                    "them equal",
                    tensor_name(graph_, id), size_of(id), other.size_of(id));
        });
        if (other.normalisation_) set_normalisation(*other.normalisation_);
        if (graph_.output().channels == other.graph_.output().channels) classes_ = other.classes_;
        preprocessing_ = other.preprocessing_;
        numbers_ = other.numbers_;
        seed_ = other.seed_;
    }

  private:
    graph_view graph_;
    std::vector<std::array<index, std::size(tensor_roles)>> offsets_;  // [node][role]
    index size_ = 0;
    mirrored<learnt_numbers> numbers_;
    std::optional<normalisation> normalisation_;
    preprocessing preprocessing_;
    class_list classes_;
    seed seed_;
};

}  // namespace kiln::detail
