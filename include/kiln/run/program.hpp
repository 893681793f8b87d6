#pragma once

#include <array>
#include <utility>

#include <kiln/cpu/gather_kernel.hpp>
#include <kiln/cpu/layers.hpp>
#include <kiln/cpu/map.hpp>
#include <kiln/cpu/reduction_kernel.hpp>
#include <kiln/net/formulas.hpp>
#include <kiln/plan/plans.hpp>

/// Where a network's type turns into code: each pass of its plan instantiates the kernel for its geometry and steps.
/// Everything that runs a program is free of templates.
namespace kiln::cpu::inline KILN_ISA {

/// The one that the pass's loop uses is set.
struct pass_kernel {
    gather_function gather = nullptr;
    reduction_function reduce = nullptr;
    map_function map = nullptr;
    layer_function layer = nullptr;
};

struct program {
    detail::graph_view graph;
    detail::plan_view plan;
    const pass_kernel* kernels = nullptr;  // [pass]
};

template <class Description, step_kind Kind, int Formula>
struct step_for {
    using type = step<Kind>;
};
template <class Description, int Formula>
struct step_for<Description, step_kind::activate, Formula> {
    using type = step<step_kind::activate, detail::activation_at<Description, Formula>>;
};

constexpr int formula_of(const detail::graph_view& graph, const detail::step& each) {
    return each.kind == step_kind::activate ? graph[each.node].formula : 0;
}

template <class Net, const auto& Plan, int Pass, int... Step>
consteval pass_kernel kernel_for(std::integer_sequence<int, Step...> /*steps*/) {
    using detail::loop_kind;
    constexpr const detail::pass& each = Plan.passes.items[Pass];
    constexpr const detail::graph_view& graph = detail::graph_of<Net>;
    constexpr const detail::node& layer = graph[std::max(each.node, 0)];
    using steps = epilogue<typename step_for<detail::description_for<Net>, each.steps[Step].kind,
                                             formula_of(graph, each.steps[Step])>::type...>;

    if constexpr (each.loop == loop_kind::conv) {
        return {.gather = gather_kernel<plan_gather(convolution_of(layer), this_target), steps>};
    } else if constexpr (each.loop == loop_kind::input_gradient) {
        return {.gather = gather_kernel<plan_gather(convolution_of(layer).reversed(), this_target), steps>};
    } else if constexpr (each.loop == loop_kind::weight_gradient) {
        return {.reduce = reduction_kernel<plan_reduction(convolution_of(layer).direct(), this_target)>};
    } else if constexpr (each.loop == loop_kind::map || each.loop == loop_kind::map_gradient) {
        return {.map = map_kernel < layer.out.channels, each.loop == loop_kind::map_gradient, steps > };
    } else if constexpr (each.loop == loop_kind::layer || each.loop == loop_kind::layer_gradient) {
        return {.layer = layer_kernel < layer.op, each.loop == loop_kind::layer_gradient > };
    } else {
        return {};
    }
}

template <class Net, const auto& Plan, int... Pass>
consteval std::array<pass_kernel, sizeof...(Pass)> kernels_for(std::integer_sequence<int, Pass...> /*passes*/) {
    return {kernel_for<Net, Plan, Pass>(std::make_integer_sequence<int, Plan.passes[Pass].steps.size>{})...};
}

template <class Net, const auto& Plan>
inline constexpr auto kernels_of = kernels_for<Net, Plan>(std::make_integer_sequence<int, Plan.passes.size>{});

/// A broken network has no program; its compile error is raised elsewhere.
template <class Net>
program inference_program() {
    if constexpr (detail::is_valid<Net>) {
        return {detail::graph_of<Net>, detail::inference_plan<Net>.view(),
                kernels_of<Net, detail::inference_plan<Net>>.data()};
    } else {
        return {};
    }
}

template <class Net>
program training_program() {
    if constexpr (detail::is_valid<Net>) {
        return {detail::graph_of<Net>, detail::training_plan<Net>.view(),
                kernels_of<Net, detail::training_plan<Net>>.data()};
    } else {
        return {};
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
