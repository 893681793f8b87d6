#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/metadata.hpp>
#include <kiln/run/model.hpp>

/// Models as safetensors files, with the names and layouts of PyTorch's `state_dict`. See docs/files.md.
namespace kiln {
namespace detail {

/// A checkpoint is a weight file with more tensors, whose names start with this.
inline constexpr const char* checkpoint_prefix = "kiln.checkpoint.";

inline std::vector<index> sizes_of(const graph_view& graph, tensor_id id) {
    const dimensions all = tensor_dimensions(graph[id.node], id.role);
    return {all.sizes, all.sizes + all.rank};
}

[[gnu::cold]] inline std::string counter_name(const node& batchnorm) {
    return std::string(batchnorm.name.text) + ".num_batches_tracked";
}

[[gnu::cold]] inline void add_tensors(const model_state& state, std::vector<tensor_to_write>& tensors) {
    const graph_view& graph = state.graph();
    for (int i = 0; i < graph.size; ++i)
        if (graph[i].op == operation::batchnorm)
            tensors.push_back({counter_name(graph[i]), "I64", {}, bytes_of(&state.batches_tracked(i), 1)});
    for_each_tensor(graph, [&](tensor_id id) {
        tensors.push_back(
            {tensor_name(graph, id), "F32", sizes_of(graph, id), bytes_of(state.tensor(id).data(), state.size_of(id))});
    });
}

[[gnu::cold]] inline void save_state(const model_state& state, const std::filesystem::path& path) {
    std::vector<tensor_to_write> tensors;
    add_tensors(state, tensors);
    write_safetensors(path, tensors, metadata_of(state));
}

/// Reads the tensors of the layers for which `is_wanted(node)` holds. Returns the names of those it has left.
template <class Json, class Filter>
[[gnu::cold]] std::set<std::string> read_layers(const safetensors_reader<Json>& file, model_state& state,
                                                Filter is_wanted) {
    const graph_view& graph = state.graph();
    std::set<std::string> unread;
    for (const auto& [name, tensor] : file.tensors())
        if (!name.starts_with(checkpoint_prefix)) unread.insert(name);
    for_each_tensor(graph, [&](tensor_id id) {
        if (!is_wanted(id.node)) return;
        const std::string name = tensor_name(graph, id);
        if (unread.erase(name) == 0)
            fail("{} has no tensor {}, which the network needs{}", file.name(), name,
                 unread.empty() ? "" : "; it has, for one, " + *unread.begin());
        file.read_floats(name, sizes_of(graph, id), state.tensor(id));
        // As in PyTorch, the counter may be missing.
        if (id.role == tensor_role::running_var && unread.erase(counter_name(graph[id.node])) > 0)
            file.read(counter_name(graph[id.node]), "I64", {}, std::span(&state.batches_tracked(id.node), 1));
    });
    return unread;
}

template <class Json>
[[gnu::cold]] void read_model(const safetensors_reader<Json>& file, std::optional<normalisation> named,
                              model_state& state) {
    require_version(file);
    const std::set<std::string> unread = read_layers(file, state, [](int /*node*/) { return true; });
    if (!unread.empty())
        fail("{} has {} tensors that the network lacks, among them {}", file.name(), unread.size(), *unread.begin());
    if (file.metadata().contains(layers_key))
        require_signature(state.graph(), file.metadata().at(layers_key), file.name());
    read_input_metadata(file, std::move(named), state);
    read_classes(file, state);
}

template <class Json = nlohmann::json>
[[gnu::cold]] model_state load_state(const graph_view& graph, input_file source, std::optional<normalisation> named) {
    model_state state{graph};
    read_model(safetensors_reader<Json>{std::move(source)}, std::move(named), state);
    return state;
}

}  // namespace detail

/// What kiln/io/embed.S defines.
struct embedded_file {
    const std::byte* data;
    std::size_t size;

    operator std::span<const std::byte>() const { return {data, size}; }
};

/// Replaces the file atomically: if saving fails or is interrupted, the old file stays whole.
template <network_type Net>
void save(const model<Net>& net, const std::filesystem::path& path) {
    detail::save_state(net.state(), path);
}

/// Loads a file that kiln saved, with its normalisation.
template <network_type Net>
model<Net> load(const std::filesystem::path& path) {
    return model<Net>{detail::load_state(detail::graph_of<Net>, detail::input_file{path}, std::nullopt)};
}

/// Loads any file that has the network's tensors, such as PyTorch's, and gives it this normalisation.
template <network_type Net>
model<Net> load(const std::filesystem::path& path, normalisation named) {
    return model<Net>{detail::load_state(detail::graph_of<Net>, detail::input_file{path}, std::move(named))};
}

/// The same from a file's bytes, which are not needed afterwards.
template <network_type Net>
model<Net> load(std::span<const std::byte> bytes, std::optional<normalisation> named = {}) {
    return model<Net>{detail::load_state(detail::graph_of<Net>, detail::input_file{bytes}, std::move(named))};
}

}  // namespace kiln
