#pragma once

#include <kiln/net/network.hpp>
#include <kiln/plan/inference.hpp>
#include <kiln/plan/training.hpp>

namespace kiln {

/// The same network with every layer in a pass of its own, to test and time fusion against.
template <network_type Net>
struct unfused : Net {
    static constexpr bool is_unfused = true;
};

namespace detail {

template <class Net>
inline constexpr bool fuses = !requires { Net::is_unfused; };

template <class Net>
using fused = with_input<Net, typename description_for<Net>::input_type>;

/// A plan without its spare capacity, which would otherwise end up in the program.
template <const auto& Roomy>
constexpr auto trimmed() {
    plan_storage<Roomy.passes.size, std::max(Roomy.buffers.size, 1)> exact;
    for (const pass& each : Roomy.passes) exact.passes.push(each);
    for (const shape& each : Roomy.buffers) exact.buffers.push(each);
    return exact;
}

template <class Net>
inline constexpr auto stages_of = make_stages<graph_of<Net>.size>(graph_of<Net>, fuses<Net>);

template <class Net, target Cpu>
inline constexpr auto roomy_inference_plan =
    inference_planner<graph_of<Net>.size>(graph_of<Net>, Cpu, fuses<Net>).plan();

template <class Net, target Cpu>
inline constexpr auto inference_plan = trimmed<roomy_inference_plan<Net, Cpu>>();

template <class Net>
inline constexpr auto roomy_training_plan = training_planner<graph_of<Net>.size>(graph_of<Net>, fuses<Net>).plan();

template <class Net>
inline constexpr auto training_plan = trimmed<roomy_training_plan<Net>>();

}  // namespace detail
}  // namespace kiln
