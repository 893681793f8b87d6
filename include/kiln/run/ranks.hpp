#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/rank_group.hpp>
#include <kiln/core/text.hpp>
#include <kiln/run/device.hpp>
#include <kiln/run/model_state.hpp>
#include <kiln/run/parameter_groups.hpp>

namespace kiln::detail {

template <class Device>
concept has_ranks = requires {
    { Device::group() } -> std::same_as<const rank_group&>;
};

template <class Device>
concept trains_on_cpus = std::same_as<Device, on_cpu> || has_ranks<Device>;

template <device Device>
const rank_group& ranks_of() {
    if constexpr (has_ranks<Device>) return Device::group();
    return alone;
}

/// Weights, running statistics and the normalisation.
[[gnu::cold]] inline void take_first_ranks_model(const rank_group& ranks, model_state& model) {
    std::string weights;
    ranks.together(fmt::format("sharing a model of {} numbers", model.size()), [&] { weights = model.snapshot(); });
    ranks.take_from_first(weights);
    std::string scaling;  // the means, then the deviations
    if (const auto& own = model.input_normalisation())
        scaling.append(bytes_of(own->mean().data(), std::ssize(own->mean())))
            .append(bytes_of(own->deviation().data(), std::ssize(own->mean())));
    ranks.take_from_first(scaling);

    model.restore(weights);
    std::vector<float> mean(scaling.size() / 2 / sizeof(float));
    std::vector<float> deviation = mean;
    std::string_view rest = scaling;
    for (std::vector<float>* each : {&mean, &deviation}) take_bytes(rest, each->data(), std::ssize(*each));
    if (!mean.empty() || model.input_normalisation())
        model.set_normalisation(mean.empty() ? normalisation::none() : normalisation{mean, deviation});
}

/// What the ranks must agree on in a step.
inline std::string step_text(const parameter_groups& groups, step_settings now) {
    return fmt::format(
        "stepping with momentum {:.6g}, {} groups frozen and the rates {}", now.momentum, groups.frozen(),
        joined(groups.factors(), [&](double factor) { return fmt::format("{:.6g}", now.rate * factor); }));
}

}  // namespace kiln::detail
