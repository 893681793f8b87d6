#pragma once

#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <kiln/io/timm.hpp>

/// A pretrained body under a new head.
namespace kiln {

struct transfer_report {
    std::vector<std::string> loaded;  // layers
    std::vector<std::string> fresh;   // layers that keep the weights they had
    std::vector<std::string> unused;  // tensors of the file
};

namespace detail {

/// Why a layer cannot take its tensors from the file; empty if it can.
template <class Json>
[[gnu::cold]] std::string why_fresh(const safetensors_reader<Json>& file, const graph_view& graph, int node) {
    for (const tensor_role role : tensor_roles) {
        const std::string name = tensor_name(graph, {node, role});
        const auto found = file.tensors().find(name);
        if (tensor_size(graph[node], role) == 0) continue;
        if (found == file.tensors().end()) return "the file has no " + name;
        if (found->second.sizes != sizes_of(graph, {node, role}))
            return fmt::format("{} is {} in the file, and {} here", name, list_text(found->second.sizes),
                               list_text(sizes_of(graph, {node, role})));
    }
    return {};
}

template <class Json = nlohmann::json>
[[gnu::cold]] transfer_report transfer(model_state& target, const std::filesystem::path& path,
                                       std::optional<normalisation> named) {
    const safetensors_reader<Json> file{input_file{path}};
    require_version(file);
    model_state state = target;  // so that a failure changes nothing
    graph_view body = state.graph();
    transfer_report report;
    std::string skipped;
    for (int i = 0; i < state.graph().size; ++i) {
        const node& layer = state.graph()[i];
        if (layer.weight_count() == 0) continue;
        const std::string cause = why_fresh(file, state.graph(), i);
        (cause.empty() ? report.loaded : report.fresh).emplace_back(layer.name.text);
        if (cause.empty()) body.size = i + 1;
        if (!cause.empty()) skipped += fmt::format("  not loaded: {} ({})\n", report.fresh.back(), cause);
    }
    if (report.loaded.empty()) fail("{} has no layer that fits this network:\n{:.400}", file.name(), skipped);
    if (file.metadata().contains(layers_key)) {
        const std::string_view stored = file.metadata().at(layers_key);
        if (!stored.starts_with(signature_of(body))) require_signature(body, stored, file.name());
    }
    const auto unread =
        read_layers(file, state, [&](int node) { return why_fresh(file, state.graph(), node).empty(); });
    report.unused.assign(unread.begin(), unread.end());
    read_input_metadata(file, std::move(named), state);
    state.set_classes({});
    target = std::move(state);
    fmt::print(stderr, "Loaded {} of {} layers from {}\n{}", report.loaded.size(),
               report.loaded.size() + report.fresh.size(), file.name(), skipped);
    if (!unread.empty()) fmt::print(stderr, "  not used: {}\n", joined(unread, json_string));
    return report;
}

}  // namespace detail

/// Loads every layer that the file has under the same name and with the same sizes, and how the input is prepared. The
/// other layers stay as they are. What was skipped, on either side, is printed on stderr and returned.
template <network_type Net>
transfer_report load_pretrained(model<Net>& net, const std::filesystem::path& path) {
    return detail::transfer(net.state(), path, std::nullopt);
}

template <network_type Net>
transfer_report load_pretrained(model<Net>& net, const std::filesystem::path& path, normalisation named) {
    return detail::transfer(net.state(), path, std::move(named));
}

template <network_type Net>
transfer_report load_pretrained(model<Net>& net, const std::filesystem::path& path,
                                const std::same_as<timm_config> auto& config) {
    config.preprocessing.check();
    transfer_report report = load_pretrained(net, path, config.normalisation);
    net.set_preprocessing(config.preprocessing);
    return report;
}

}  // namespace kiln
