#pragma once

#include <deque>
#include <filesystem>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/io/onnx/source.hpp>
#include <kiln/io/onnx/type_name.hpp>
#include <kiln/io/weights.hpp>

/// Turns an ONNX file into a header and a weight file. It needs libonnx_proto and protobuf. See docs/onnx.md.
namespace kiln {

struct imported_files {
    std::filesystem::path header;
    std::filesystem::path weights;
};

namespace detail::from_onnx {

/// Many layers can share one tensor of the file, and each gets a copy.
inline constexpr index max_weight_values = 1'073'741'824;

inline void require_safe_targets(const model_file& file, const imported_files& made) {
    for (const std::filesystem::path& target : {made.header, made.weights}) {
        if (!std::filesystem::exists(target)) continue;
        if (!std::filesystem::is_regular_file(target)) fail("{} is in the way", target.string());
        for (const std::filesystem::path& source : file.sources())
            if (std::filesystem::equivalent(source, target))
                fail("writing {} would overwrite the model; choose another name or folder", target.string());
    }
}

inline void write_weights(const model_file& file, const named_layers& layers, const normalisation& chosen,
                          const std::filesystem::path& path) {
    std::deque<std::vector<float>> values;
    std::vector<tensor_to_write> tensors;
    for (const auto& [name, layer] : layers) {
        for (const auto& [tensor, role] : std::views::zip(layer->tensors, tensor_roles)) {
            const std::vector<float>& read = values.emplace_back(tensor.read<float>(file));
            const dimensions all = tensor_dimensions(layer->facts, role);
            tensors.push_back({name + std::string(suffix_of(role)),
                               "F32",
                               {all.sizes, all.sizes + all.rank},
                               bytes_of(read.data(), std::ssize(read))});
        }
    }
    write_safetensors(
        path, tensors,
        {{"format", "pt"}, {version_key, format_version}, {normalisation_key, normalisation_json(chosen)}});
}

inline imported_files import_model(const std::filesystem::path& path, const std::filesystem::path& folder,
                                   const std::string& name, const normalisation& chosen) {
    require_type_name(name);
    model_file file{path};
    const flat_network network = translate(file);
    if (chosen.mean().size() != 1 && std::ssize(chosen.mean()) != network.input_dims[0])
        fail("its input has {} channels, and the normalisation has {}", network.input_dims[0], chosen.mean().size());
    const std::vector<part> nest = nest_finder{network.steps}.chain(0, network.output);
    named_layers layers;
    name_layers(nest, layers);
    index parameters = 0;
    for (const auto& named : layers) parameters += named.second->parameter_count();
    if (parameters > max_weight_values)
        fail("it has {} parameters, and the limit is {}", parameters, max_weight_values);
    const std::string header = header_text(name, path.filename().string(), network, nest, parameters);

    imported_files made{folder / (name + ".hpp"), folder / (name + ".safetensors")};
    require_safe_targets(file, made);
    if (!folder.empty()) std::filesystem::create_directories(folder);
    write_weights(file, layers, chosen, made.weights);
    const std::string_view pieces[] = {header};
    replace_file(made.header, pieces);
    return made;
}

}  // namespace detail::from_onnx

/// Writes `name`.hpp, which declares the type `name`, and `name`.safetensors into the folder. If the model has anything
/// that kiln cannot reproduce exactly, it throws and writes nothing.
inline imported_files import_onnx(const std::filesystem::path& path, const std::filesystem::path& folder,
                                  const std::string& name, const normalisation& chosen = normalisation::none()) {
    try {
        return detail::from_onnx::import_model(path, folder, name, chosen);
    } catch (const std::runtime_error& cause) {
        detail::fail("cannot import {}: {}", path.string(), cause.what());
    }
}

}  // namespace kiln
