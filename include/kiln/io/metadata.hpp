#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/safetensors.hpp>
#include <kiln/io/signature.hpp>
#include <kiln/run/model_state.hpp>

/// What a weight file says of a model besides its tensors. See docs/files.md.
namespace kiln::detail {

inline constexpr const char* format_version = "1";
inline constexpr const char* version_key = "kiln.format_version";
inline constexpr const char* normalisation_key = "kiln.normalisation";
inline constexpr const char* layers_key = "kiln.layers";
inline constexpr const char* preprocessing_key = "kiln.preprocessing";
inline constexpr const char* classes_key = "kiln.classes";

/// In the order of their enums.
inline constexpr std::array fitting_names{"crop", "squash", "pad"};
inline constexpr std::array interpolation_names{"bilinear", "bicubic"};
inline constexpr std::array labelling_names{"unknown", "single", "multi"};

template <class Enum, std::size_t Count>
Enum enum_called(const std::string& name, const std::array<const char*, Count>& names) {
    for (std::size_t i = 0; i < Count; ++i)
        if (name == names[i]) return static_cast<Enum>(i);
    fail("{:?} is not one of {}", name, joined(names, json_string));
}

[[gnu::cold]] inline std::string normalisation_json(const normalisation& chosen) {
    return fmt::format(R"({{"mean": {}, "std": {}}})", list_text(chosen.mean()), list_text(chosen.deviation()));
}

[[gnu::cold]] inline text_pairs metadata_of(const model_state& state) {
    const auto& chosen = state.input_normalisation();
    const preprocessing& how = state.image_preprocessing();
    const class_list& classes = state.classes();
    return {{"format", "pt"},
            {version_key, format_version},
            {normalisation_key, chosen ? normalisation_json(*chosen) : "null"},
            {layers_key, signature_of(state.graph())},
            {preprocessing_key, fmt::format(R"({{"fit": "{}", "filter": "{}", "kept": {}}})",
                                            fitting_names[static_cast<std::size_t>(how.fit)],
                                            interpolation_names[static_cast<std::size_t>(how.filter)], how.kept)},
            {classes_key, fmt::format(R"({{"labels": "{}", "names": [{}]}})",
                                      labelling_names[static_cast<std::size_t>(classes.labels)],
                                      joined(classes.names, json_string))}};
}

/// Calls read(json) if the file has this key, and says whether it has.
template <class Json, class Reader>
[[gnu::cold]] bool read_entry(const safetensors_reader<Json>& file, const char* key, Reader read) {
    if (!file.metadata().contains(key)) return false;
    try {
        read(Json::parse(file.metadata().at(key)));
    } catch (const std::exception& bad_value) {
        fail("{} has a bad {}: {:.200}", file.name(), key, bad_value.what());
    }
    return true;
}

template <class Json>
[[gnu::cold]] void require_version(const safetensors_reader<Json>& file) {
    const text_map& metadata = file.metadata();
    if (metadata.contains(version_key) && metadata.at(version_key) != format_version)
        fail("{} has kiln's format version {:.20}, and this kiln reads version {}; use a newer kiln", file.name(),
             metadata.at(version_key), format_version);
}

/// How the input is prepared. A `named` normalisation replaces the file's.
template <class Json>
[[gnu::cold]] void read_input_metadata(const safetensors_reader<Json>& file, std::optional<normalisation> named,
                                       model_state& state) {
    const auto read_normalisation = [&](const Json& stored) {
        if (!stored.is_null())
            state.set_normalisation({stored.at("mean").template get<std::vector<float>>(),
                                     stored.at("std").template get<std::vector<float>>()});
    };
    if (named) {
        state.set_normalisation(std::move(*named));
    } else if (!read_entry(file, normalisation_key, read_normalisation)) {
        fail(
            "{} does not say how its input is normalised. Name what it was trained with: load<Net>(path, "
            "normalisation::none()), normalisation::imagenet(), {{mean, std}} or read_timm_config(path)",
            file.name());
    }
    read_entry(file, preprocessing_key, [&](const Json& stored) {
        state.set_preprocessing(
            {enum_called<fitting>(stored.at("fit").template get<std::string>(), fitting_names),
             enum_called<interpolation>(stored.at("filter").template get<std::string>(), interpolation_names),
             stored.at("kept").template get<double>()});
    });
}

template <class Json>
[[gnu::cold]] void read_classes(const safetensors_reader<Json>& file, model_state& state) {
    read_entry(file, classes_key, [&](const Json& stored) {
        state.set_classes({stored.at("names").template get<std::vector<std::string>>(),
                           enum_called<labelling>(stored.at("labels").template get<std::string>(), labelling_names)});
    });
}

}  // namespace kiln::detail
