#pragma once

#include <type_traits>
#include <utility>

#include <kiln/gpu/fills.hpp>
#include <kiln/gpu/gather.hpp>
#include <kiln/gpu/layers.hpp>
#include <kiln/gpu/loss.hpp>
#include <kiln/gpu/reduction.hpp>
#include <kiln/gpu/settle.hpp>
#include <kiln/gpu/spelling.hpp>
#include <kiln/gpu/sweep.hpp>
#include <kiln/net/formulas.hpp>
#include <kiln/plan/plans.hpp>

/// The kernel of each part of a pass.
namespace kiln::gpu {

using detail::loop_kind;
using detail::step_kind;

/// The CPU's plan, for one layout throughout.
template <class Net, bool Trains>
constexpr detail::plan_view shared_plan() {
    if constexpr (Trains) {
        return detail::training_plan<Net>.view();
    } else {
        return detail::inference_plan<Net, detail::target{}>.view();
    }
}

template <class Net, device_target Gpu, bool Trains>
struct planned {
    using description = detail::description_for<Net>;
    static constexpr device_target gpu = Gpu;
    static constexpr detail::graph_view graph = detail::graph_of<Net>;
    static constexpr detail::plan_view plan = shared_plan<Net, Trains>();
    static constexpr detail::device_plan<graph.size, plan.buffer_count> device{graph, plan, Gpu, Trains};
};

template <class Planned, int Pass, int Step, step_kind Kind = Planned::plan.passes[Pass].steps[Step].kind>
struct step_for {
    using type = detail::step_formula<Kind>;
};
template <class Planned, int Pass, int Step>
struct step_for<Planned, Pass, Step, step_kind::activate> {
    static constexpr int formula = Planned::graph[Planned::plan.passes[Pass].steps[Step].node].formula;
    using type =
        detail::step_formula<step_kind::activate,
                             typename spelling<detail::activation_at<typename Planned::description, formula>>::type>;
};

template <class Planned, int Pass, bool IsMain>
struct epilogue_for {
    static constexpr detail::pass_part part =
        IsMain ? Planned::device.main_part(Pass) : Planned::device.second_part(Pass);

    template <int... Step>
    static epilogue<typename step_for<Planned, Pass, part.first + Step>::type...> spell(
        std::integer_sequence<int, Step...> /*steps*/);
    using type = decltype(spell(std::make_integer_sequence<int, part.last - part.first>{}));
};

template <class Planned, int Pass, bool IsMain>
constexpr auto kernel_identity() {
    using steps = typename epilogue_for<Planned, Pass, IsMain>::type;
    using std::type_identity;
    constexpr device_target gpu = Planned::gpu;
    constexpr detail::pass each = Planned::plan.passes[Pass];
    constexpr detail::node layer_node = Planned::graph[std::max(each.node, 0)];
    constexpr loop_kind loop = each.loop;
    // Every pass but a meeting has a map of its own.
    constexpr int buffer = each.target >= 0 ? each.target : each.source;
    constexpr shape size = buffer >= 0 ? Planned::plan.buffers[buffer] : layer_node.out;
    if constexpr (!IsMain || loop == loop_kind::map || loop == loop_kind::map_gradient) {
        constexpr shape swept = IsMain ? size : layer_node.out;
        return type_identity<sweep<gpu, swept, loop == loop_kind::map_gradient, steps>>{};
    } else if constexpr (each.multiplies()) {
        constexpr detail::convolution conv = convolution_in(Planned::graph, each);
        return std::conditional<loop == loop_kind::weight_gradient, reduction<gpu, conv>, gather<gpu, conv, steps>>{};
    } else if constexpr (loop == loop_kind::layer || loop == loop_kind::layer_gradient) {
        constexpr layer_shape geometry{layer_node.op, layer_node.window, layer_node.in, layer_node.out, each.operand};
        return type_identity<layer<gpu, geometry, loop == loop_kind::layer_gradient>>{};
    } else if constexpr (each.is_meeting()) {
        return type_identity<settle<size, loop == loop_kind::settle_gradient>>{};
    } else if constexpr (loop == loop_kind::load) {
        return type_identity<load_images<gpu, size>>{};
    } else if constexpr (loop == loop_kind::unload) {
        return type_identity<unload_outputs<gpu, size>>{};
    } else if constexpr (loop == loop_kind::draw_mask) {
        return type_identity<draw_mask<gpu, size>>{};
    } else if constexpr (loop == loop_kind::clear) {
        return type_identity<clear<gpu, size>>{};
    } else {
        return type_identity<loss<gpu, size>>{};
    }
}

template <class Planned, int Pass, bool IsMain>
using kernel_for = typename decltype(kernel_identity<Planned, Pass, IsMain>())::type;

}  // namespace kiln::gpu
