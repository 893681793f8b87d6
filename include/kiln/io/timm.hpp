#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <kiln/io/weights.hpp>

/// What the `config.json` beside one of timm's models says of its input and its classes.
namespace kiln {

struct timm_config {
    kiln::normalisation normalisation;
    kiln::preprocessing preprocessing;
    std::vector<std::string> class_names;  // ImageNet's are not in the file
};

inline constexpr std::int64_t max_config_bytes = 100'000'000;

template <class Json = nlohmann::json>
[[gnu::cold]] timm_config read_timm_config(const std::filesystem::path& path) {
    const std::string text = detail::input_file{path}.read_all(max_config_bytes);
    try {
        const Json whole = Json::parse(text);
        const Json& input = whole.contains("pretrained_cfg") ? whole.at("pretrained_cfg") : whole;
        constexpr std::array crop_modes{"center", "squash", "border"};  // as `fitting`
        timm_config config{
            {input.at("mean").template get<std::vector<float>>(), input.at("std").template get<std::vector<float>>()},
            {detail::enum_called<fitting>(input.value("crop_mode", "center"), crop_modes),
             detail::enum_called<interpolation>(input.value("interpolation", "bicubic"), detail::interpolation_names),
             input.value("crop_pct", 0.875)},
            whole.value("label_names", std::vector<std::string>{})};
        if (config.preprocessing.fit == fitting::pad)
            detail::fail("kiln pads with black, and \"border\" with the mean");
        config.preprocessing.check();
        return config;
    } catch (const std::exception& bad_value) {
        detail::fail("{} is not a timm configuration that kiln can follow: {:.200}", path.string(), bad_value.what());
    }
}

/// Loads one of timm's classifiers, whole.
template <network_type Net>
model<Net> load(const std::filesystem::path& path, const std::same_as<timm_config> auto& config) {
    model<Net> net = load<Net>(path, config.normalisation);
    net.set_preprocessing(config.preprocessing);
    net.set_classes({config.class_names, labelling::single});
    return net;
}

}  // namespace kiln
