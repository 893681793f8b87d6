#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/safetensors.hpp>
#include <kiln/io/signature.hpp>
#include <kiln/run/model.hpp>

/// Models as safetensors files, with the names and layouts of PyTorch's `state_dict`. See docs/files.md.
namespace kiln {
namespace detail {

inline constexpr const char* format_version = "1";
inline constexpr const char* version_key = "kiln.format_version";
inline constexpr const char* normalisation_key = "kiln.normalisation";
inline constexpr const char* layers_key = "kiln.layers";

inline std::vector<index> sizes_of(const graph_view& graph, tensor_id id) {
    const dimensions all = tensor_dimensions(graph[id.node], id.role);
    return {all.sizes, all.sizes + all.rank};
}

[[gnu::cold]] inline std::string counter_name(const node& batchnorm) {
    return std::string(batchnorm.name.text) + ".num_batches_tracked";
}

[[gnu::cold]] inline void save_state(const model_state& state, const std::filesystem::path& path) {
    const graph_view& graph = state.graph();
    std::vector<tensor_to_write> tensors;
    for (int i = 0; i < graph.size; ++i)
        if (graph[i].op == operation::batchnorm)
            tensors.push_back({counter_name(graph[i]),
                               "I64",
                               {},
                               {reinterpret_cast<const char*>(&state.batches_tracked(i)), sizeof(std::int64_t)}});
    for_each_tensor(graph, [&](tensor_id id) {
        const std::span<const float> values = state.tensor(id);
        tensors.push_back({tensor_name(graph, id),
                           "F32",
                           sizes_of(graph, id),
                           {reinterpret_cast<const char*>(values.data()), values.size_bytes()}});
    });
    const auto& chosen = state.input_normalisation();
    write_safetensors(
        path, tensors,
        {{"format", "pt"},
         {version_key, format_version},
         {normalisation_key, chosen ? fmt::format(R"({{"mean": {}, "std": {}}})", list_text(chosen->mean()),
                                                  list_text(chosen->deviation()))
                                    : "null"},
         {layers_key, signature_of(graph)}});
}

template <class Json>
[[gnu::cold]] void read_tensors(const safetensors_reader<Json>& file, model_state& state) {
    const graph_view& graph = state.graph();
    auto unread = file.tensors();
    const auto read = [&](const std::string& name, const char* type, const std::vector<index>& sizes, void* to,
                          std::size_t bytes) {
        const auto found = unread.find(name);
        if (found == unread.end())
            fail("{} has no tensor {}, which the network needs{}", file.name(), name,
                 unread.empty() ? "" : "; it has, for one, " + unread.begin()->first);
        const stored_tensor& tensor = found->second;
        if (tensor.sizes != sizes)
            fail("{}: tensor {} has the size {}, but the network needs {}", file.name(), name, list_text(tensor.sizes),
                 list_text(sizes));
        if (tensor.type != type)
            fail("{}: tensor {} has the type {}, but the network needs {}", file.name(), name, tensor.type, type);
        if (tensor.bytes.size() != static_cast<index>(bytes))
            fail("{} is damaged: tensor {} has {} bytes, but its size needs {}", file.name(), name, tensor.bytes.size(),
                 bytes);
        file.read(tensor, to);
        unread.erase(found);
    };
    for_each_tensor(graph, [&](tensor_id id) {
        read(tensor_name(graph, id), "F32", sizes_of(graph, id), state.tensor(id).data(),
             state.tensor(id).size_bytes());
        // As in PyTorch, the counter may be missing.
        if (id.role == tensor_role::running_var && unread.contains(counter_name(graph[id.node])))
            read(counter_name(graph[id.node]), "I64", {}, &state.batches_tracked(id.node), sizeof(std::int64_t));
    });
    if (!unread.empty())
        fail("{} has {} tensors that the network lacks, among them {}", file.name(), unread.size(),
             unread.begin()->first);
}

template <class Json>
[[gnu::cold]] void read_normalisation(const std::string& text, const std::string& file, model_state& state) {
    try {
        const Json stored = Json::parse(text);
        if (!stored.is_null())
            state.set_normalisation({stored.at("mean").template get<std::vector<float>>(),
                                     stored.at("std").template get<std::vector<float>>()});
    } catch (const std::exception& bad_value) {
        fail("{} has a bad {}: {:.200}", file, normalisation_key, bad_value.what());
    }
}

template <class Json = nlohmann::json>
[[gnu::cold]] model_state load_state(const graph_view& graph, const std::filesystem::path& path,
                                     std::optional<normalisation> named) {
    const safetensors_reader<Json> file{path};
    const text_map& metadata = file.metadata();
    if (metadata.contains(version_key) && metadata.at(version_key) != format_version)
        fail("{} has kiln's format version {:.20}, and this kiln reads version {}; use a newer kiln", file.name(),
             metadata.at(version_key), format_version);
    model_state state{graph};
    read_tensors(file, state);
    if (metadata.contains(layers_key)) require_signature(graph, metadata.at(layers_key), file.name());
    if (named) {
        state.set_normalisation(std::move(*named));
    } else if (metadata.contains(normalisation_key)) {
        read_normalisation<Json>(metadata.at(normalisation_key), file.name(), state);
    } else {
        fail(
            "{} does not say how its input is normalised. Name what it was trained with: load<Net>(path, "
            "normalisation::none()), normalisation::imagenet() or {{mean, std}}",
            file.name());
    }
    return state;
}

}  // namespace detail

/// Replaces the file atomically: if saving fails or is interrupted, the old file stays whole.
template <network_type Net>
void save(const model<Net>& net, const std::filesystem::path& path) {
    detail::save_state(net.state(), path);
}

/// Loads a file that kiln saved, with its normalisation.
template <network_type Net>
model<Net> load(const std::filesystem::path& path) {
    return model<Net>{detail::load_state(detail::graph_of<Net>, path, std::nullopt)};
}

/// Loads any file that has the network's tensors, such as PyTorch's, and gives it this normalisation.
template <network_type Net>
model<Net> load(const std::filesystem::path& path, normalisation named) {
    return model<Net>{detail::load_state(detail::graph_of<Net>, path, std::move(named))};
}

}  // namespace kiln
