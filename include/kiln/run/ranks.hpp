#pragma once

#include <concepts>
#include <string>

#include <kiln/core/rank_group.hpp>
#include <kiln/run/device.hpp>
#include <kiln/run/model_state.hpp>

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

/// Weights and running statistics.
[[gnu::cold]] inline void take_first_ranks_model(const rank_group& ranks, model_state& model) {
    std::string weights;
    ranks.together("sharing the weights", [&] { weights = model.snapshot(); });
    ranks.take_from_first(weights);
    model.restore(weights);
}

}  // namespace kiln::detail
