#pragma once

#include <bit>
#include <cstddef>
#include <cstring>

#include <kiln/core/finite.hpp>
#include <kiln/gpu/crew.hpp>
#include <kiln/gpu/pack.hpp>

/// The end of a training step: add up each gradient, and once all are known to be finite, change the model.
namespace kiln::gpu {

using detail::tensor_role;

/// One tensor of the model.
struct tensor_record {
    int offset = 0;
    int size = 0;
    int node = 0;
    tensor_role role{};
    bool is_convolution = false;
    int table_row = -1;  // where steps read it
    int row_pitch = 0;   // of its partial gradients
    detail::layer_places places{};
    double pixels = 0;
    double eps = 0;
    double momentum = 0;

    [[nodiscard]] constexpr bool is_filter() const { return is_convolution && role == tensor_role::weight; }

    /// Kernels read their own copies, which must follow every change.
    constexpr void write_copies(int i, float value, float* tables, float* packed) const {
        if (table_row >= 0) tables[table_row + i] = value;
        if (is_filter() && places.copies.has_any()) places.copies.write(i, value, packed);
    }
};

inline constexpr int most_groups = 32;
inline constexpr int most_queued_steps = 32;

/// What the optimiser does to the layers from `first_node` on.
struct group_update {
    int first_node = 0;
    float shrink = 1;
    alignas(8) std::byte rule[40]{};
};

/// All that changes from one step to the next.
struct step_order {
    batch_view batch{};
    int slot = 0;  // among the steps since the host last looked
    int group_count = 0;
    group_update groups[most_groups]{};
};

/// What the host reads when it looks.
struct step_results {
    index steps_taken = 0;
    int steps_to_failure = 0;  // 0 if all were finite; the steps after it change nothing either
    float losses[most_queued_steps]{};
};

/// These all lie as the model does.
struct optimiser_arrays {
    float* gradient = nullptr;    // a batchnorm's next running statistics wait in their places
    float* states = nullptr;      // [state][as the model]
    const int* owners = nullptr;  // the record of each cache line
    const tensor_record* records = nullptr;
    step_results* results = nullptr;
    unsigned size = 0;
};

struct step_ending {
    const network_arrays& network;
    const optimiser_arrays& optimiser;
    const step_order& order;
    unsigned rank;
    unsigned size;

    /// `block_rows` is how many blocks have made partial gradients.
    KILN_DEVICE void collect(int block_rows) const {
        const int failed = optimiser.results->steps_to_failure;
        if (failed != 0 && failed <= order.slot) return;
        bool is_finite = true;
        for_each_number([&](const tensor_record& tensor, int i) {
            const float value = tensor.is_filter() ? filter_gradient(tensor, i, block_rows) : from_sums(tensor, i);
            optimiser.gradient[tensor.offset + i] = value;
            is_finite &= detail::is_below(value, detail::limit_bits_of(tensor.role));
        });
        if (rank == size - 1) {
            const auto loss = static_cast<float>(network.sums.total(detail::loss_sum).first * order.batch.factor);
            optimiser.results->losses[order.slot] = loss;
            is_finite &= detail::is_finite(loss);
        }
        if (!is_finite) optimiser.results->steps_to_failure = order.slot + 1;
    }

    /// weight = weight * shrink - change
    template <class Rule, int States>
    KILN_DEVICE void commit() const {
        const unsigned sums = network.sums.count * network.sums.pitch;
        for (unsigned i = rank; i < sums; i += size) network.sums.first[i] = 0;
        const bool has_failed = optimiser.results->steps_to_failure != 0;
        if (rank == size - 1 && !has_failed) ++optimiser.results->steps_taken;
        for_each_number([&](const tensor_record& tensor, int i) {
            const std::size_t place = tensor.offset + i;
            const pack<1> gradient{optimiser.gradient[place]};
            if (has_failed || (tensor.is_convolution && tensor.node < order.batch.first_trained_node)) return;
            if (!is_trained(tensor.role)) return gradient.store(network.model + place);
            const group_update* group = order.groups + order.group_count - 1;
            while (group->first_node > tensor.node) --group;
            Rule rule;
            std::memcpy(&rule, group->rule, sizeof rule);
            float weight = network.model[place] * (tensor.is_filter() ? group->shrink : 1);
            pack<1> state[States];
            KILN_UNROLL
            for (int s = 0; s < States; ++s) state[s] = {optimiser.states[(s * std::size_t{optimiser.size}) + place]};
            weight -= rule.template change<pack_math<1>>(gradient, state).at[0];
            KILN_UNROLL
            for (int s = 0; s < States; ++s)
                state[s].store(optimiser.states + (s * std::size_t{optimiser.size}) + place);
            network.model[place] = weight;
            tensor.write_copies(i, weight, network.tables, network.packed);
        });
    }

  private:
    template <class Visitor>
    KILN_DEVICE void for_each_number(Visitor visit) const {
        KILN_ROLLED
        for (unsigned place = rank; place < optimiser.size; place += size) {
            const tensor_record tensor = optimiser.records[optimiser.owners[place / detail::floats_per_line]];
            const int i = static_cast<int>(place) - tensor.offset;
            if (i < tensor.size) visit(tensor, i);
        }
    }

    /// Many rows are read at a time, since each takes a trip to the L2 cache.
    [[nodiscard]] KILN_DEVICE float filter_gradient(const tensor_record& tensor, int i, int block_rows) const {
        if (tensor.node < order.batch.first_trained_node) return 0;
        const detail::layer_places& at = tensor.places;
        const float* column =
            network.partials + at.partial + (at.has_gradient_channels_last ? at.copies.in_channels_last(i) : i);
        const int rows = at.rows == 0 ? block_rows : at.rows;
        if (rows == 1) return *column;
        constexpr int together = 32;
        float sum = 0;
        KILN_ROLLED
        for (int first = 0; first < rows; first += together) {
            float values[together];
            KILN_UNROLL
            for (int k = 0; k < together; ++k)
                values[k] = first + k < rows ? column[(first + k) * tensor.row_pitch] : 0;
            KILN_UNROLL
            for (const float value : values) sum += value;
        }
        return sum;
    }

    [[nodiscard]] KILN_DEVICE float from_sums(const tensor_record& tensor, int channel) const {
        const detail::two_sums gradients = network.sums.total(tensor.places.gradient_sums + (2 * channel));
        if (tensor.role == tensor_role::bias) return static_cast<float>(gradients.first);
        const detail::batch_statistics batch{network.sums.total(tensor.places.value_sums + (2 * channel)),
                                             tensor.pixels * order.batch.samples};
        return static_cast<float>(
            tensor.role == tensor_role::weight
                ? batch.weight_gradient(gradients, tensor.eps)
                : batch.moved(tensor.role, network.model[tensor.offset + channel], tensor.momentum));
    }
};

}  // namespace kiln::gpu
