#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <kiln/core/executor.hpp>
#include <kiln/core/shape_format.hpp>
#include <kiln/cpu/simd.hpp>
#include <kiln/plan/plans.hpp>

namespace kiln {
namespace detail {

/// "30,542"
[[gnu::cold]] inline std::string with_commas(index count) {
    std::string text = fmt::format("{}", count);
    for (std::size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, 1, ',');
    return text;
}

/// "conv 3x3 stride 2"
[[gnu::cold]] inline std::string layer_text(const node& layer) {
    const auto [rows, columns] = layer.window;
    std::string text = layer.label;
    if (layer.window.taps() > 1 || (layer.is_convolution() && layer.weight_rank > 2))
        text += fmt::format(" {}x{}", rows.kernel, columns.kernel);
    if (rows.stride != columns.stride) {
        text += fmt::format(" stride {}x{}", rows.stride, columns.stride);
    } else if (rows.stride > 1) {
        text += fmt::format(" stride {}", rows.stride);
    }
    if (layer.groups > 1) text += fmt::format(" groups {}", layer.groups);
    return text;
}

/// "conv+relu+batchnorm", or nothing for a layer on its own.
[[gnu::cold]] inline std::string fusion_text(const graph_view& graph, const stage& fused) {
    if (fused.last - fused.first == 1) return "";
    std::string text = graph[fused.first].label;
    for (int i = fused.first + 1; i < fused.last; ++i) text += fmt::format("+{}", graph[i].label);
    return folds_batchnorm(fused) ? text + " (folded for inference)" : text;
}

[[gnu::cold]] inline std::string summary_table(const graph_view& graph, std::span<const stage> stages) {
    std::size_t name_width = 5;
    std::size_t layer_width = 5;
    for (const node& layer : graph) {
        name_width = std::max(name_width, std::string_view(layer.name.text).size());
        layer_width = std::max(layer_width, layer_text(layer).size());
    }
    std::string table;
    const auto add_row = [&](std::string_view name, std::string_view layer, std::string_view output,
                             std::string_view parameters, std::string_view multiply_adds, std::string_view fusion) {
        table += fmt::format("{:{}}  {:{}}  {:>12}  {:>11}  {:>14}  {}", name, name_width, layer, layer_width, output,
                             parameters, multiply_adds, fusion);
        table.erase(table.find_last_not_of(' ') + 1);
        table += '\n';
    };
    const auto count = [](index number) { return number == 0 ? "" : with_commas(number); };
    add_row("name", "layer", "output", "parameters", "multiply-adds", "fused");
    add_row("", "input", to_string(graph.input), "", "", "");
    for (const stage& fused : stages)
        for (int i = fused.first; i < fused.last; ++i)
            add_row(graph[i].name.text, layer_text(graph[i]), to_string(graph[i].out),
                    count(graph[i].parameter_count()), count(graph[i].multiply_adds()),
                    i == fused.first ? fusion_text(graph, fused) : "|");
    add_row("total", "", "", with_commas(graph.total(&node::parameter_count)),
            with_commas(graph.total(&node::multiply_adds)), "");
    return table;
}

}  // namespace detail

inline namespace KILN_ISA {

/// A table of each layer's name, output shape and parameters, and of what runs as one kernel.
template <network_type Net>
std::string summary() {
    [[maybe_unused]] constexpr auto checked = sizeof(detail::checked<Net>);
    if constexpr (detail::is_valid<Net>) {
        return detail::summary_table(detail::graph_of<Net>, detail::stages_of<Net>) +
               fmt::format("Kernels: {}, {} floats per vector{}. Threads by default: {}.\n", cpu::instruction_set(),
                           cpu::lanes, cpu::is_optimised ? "" : ", not optimised (compile with -O3)",
                           detail::resolve_threads(0));
    } else {
        return {};
    }
}

}  // namespace KILN_ISA
}  // namespace kiln
