#pragma once

#include <cstdint>
#include <string_view>

#include <kiln/core/finite.hpp>
#include <kiln/net/graph.hpp>

/// The tensors that a network's layers own, under PyTorch's names and in its layouts.
namespace kiln::detail {

enum class tensor_role : std::uint8_t { weight, bias, running_mean, running_var };
inline constexpr tensor_role tensor_roles[] = {tensor_role::weight, tensor_role::bias, tensor_role::running_mean,
                                               tensor_role::running_var};

constexpr std::string_view suffix_of(tensor_role role) {
    constexpr std::string_view suffixes[] = {".weight", ".bias", ".running_mean", ".running_var"};
    return suffixes[static_cast<int>(role)];
}

constexpr bool is_trained(tensor_role role) { return role == tensor_role::weight || role == tensor_role::bias; }

/// What a step's gradient, or its next running statistic, must stay below: see `is_below`.
constexpr std::int32_t limit_bits_of(tensor_role role) {
    return is_trained(role) ? gradient_limit_bits : infinity_bits;
}

/// 0 if the layer has no such tensor.
constexpr index tensor_size(const node& layer, tensor_role role) {
    if (role == tensor_role::weight) return layer.weight_count();
    const bool has = role == tensor_role::bias ? layer.bias : layer.op == operation::batchnorm;
    return has ? layer.out.channels : 0;
}

struct dimensions {
    index sizes[4]{};
    int rank = 0;
};

constexpr dimensions tensor_dimensions(const node& layer, tensor_role role) {
    if (role != tensor_role::weight || !layer.is_convolution()) return {{layer.out.channels}, 1};
    const bool transposed = layer.op == operation::conv_transpose;
    const index outer = transposed ? layer.in.channels : layer.out.channels;
    const index inner = (transposed ? layer.out.channels : layer.in.channels) / layer.groups;
    if (layer.weight_rank == 3) return {{outer, inner, layer.window.columns.kernel}, 3};
    return {{outer, inner, layer.window.rows.kernel, layer.window.columns.kernel}, layer.weight_rank};
}

struct tensor_id {
    int node = -1;  // -1 if there is no such tensor
    tensor_role role{};
};

constexpr tensor_id find_tensor(const graph_view& graph, std::string_view name) {
    for (int i = 0; i < graph.size; ++i) {
        const std::string_view layer = graph[i].name.text;
        for (const tensor_role role : tensor_roles)
            if (tensor_size(graph[i], role) > 0 && name.starts_with(layer) &&
                name.substr(layer.size()) == suffix_of(role))
                return {i, role};
    }
    return {};
}

/// Calls visit(tensor_id) in the order of PyTorch's `state_dict`.
template <class Visitor>
constexpr void for_each_tensor(const graph_view& graph, Visitor visit) {
    for (int i = 0; i < graph.size; ++i)
        for (const tensor_role role : tensor_roles)
            if (tensor_size(graph[i], role) > 0) visit(tensor_id{i, role});
}

}  // namespace kiln::detail
