#pragma once

#include <array>
#include <memory>
#include <utility>

#include <kiln/cpu/dense.hpp>
#include <kiln/cpu/gather.hpp>
#include <kiln/cpu/layers.hpp>
#include <kiln/cpu/map.hpp>
#include <kiln/cpu/observe.hpp>
#include <kiln/cpu/planar.hpp>
#include <kiln/cpu/winograd.hpp>
#include <kiln/cpu/winograd_gradient.hpp>
#include <kiln/net/formulas.hpp>
#include <kiln/plan/layouts.hpp>
#include <kiln/plan/observed.hpp>
#include <kiln/plan/plans.hpp>

/// Where a network's type turns into code: each pass of its plan instantiates the kernel for its geometry and steps.
/// Everything that runs a program is free of templates.
namespace kiln::cpu::inline KILN_ISA {

using detail::layout;
using detail::loop_kind;

/// The one that the pass's loop uses is set.
struct pass_kernel {
    std::unique_ptr<convolver> (*make_convolver)(const detail::convolution_plan&) = nullptr;
    std::unique_ptr<weight_gradient> (*make_weight_gradient)(const detail::convolution_plan&) = nullptr;
    map_function map = nullptr;
    layer_function layer = nullptr;
};

struct program {
    detail::graph_view graph;
    detail::plan_view plan;
    detail::target cpu;
    bool trains = false;
    const pass_kernel* kernels = nullptr;  // [pass]; null if there is no such program

    [[nodiscard]] constexpr detail::convolution_plan convolution_at(int pass) const {
        return plan_convolution(graph, plan.passes[pass], cpu, trains);
    }
};

template <detail::gather_shape Shape, detail::winograd_form Form, class Epilogue>
[[gnu::cold]] std::unique_ptr<convolver> make_convolver(const detail::convolution_plan& plan) {
    if constexpr (Form.size == 0) {
        return std::make_unique<gather>(plan.conv, plan.cpu, plan.trains,
                                        gather_function{gather_kernel<Shape, Epilogue>});
    } else {
        return std::make_unique<winograd<Form>>(
            plan, gather_function{gather_kernel<Shape, epilogue<step<step_kind::store>>>},
            finish_function{finish_tile<Form, Shape.outputs, Shape.cpu.layout, Epilogue>});
    }
}

template <int Channels, class Epilogue>
[[gnu::cold]] std::unique_ptr<convolver> make_dense(const detail::convolution_plan& plan) {
    return std::make_unique<dense>(plan, finish_vectors_function{finish_vectors<Channels, Epilogue>});
}

template <detail::planar_plan Plan, class Epilogue>
[[gnu::cold]] std::unique_ptr<convolver> make_planar(const detail::convolution_plan& plan) {
    return std::make_unique<planar>(plan, planar_function{planar_kernel<Plan, Epilogue>},
                                    split_function{split_phases<Plan.conv.window.columns.stride>});
}

template <detail::reduction_shape Shape, detail::winograd_form Form>
[[gnu::cold]] std::unique_ptr<weight_gradient> make_weight_gradient(const detail::convolution_plan& plan) {
    if constexpr (Form.size == 0) {
        return std::make_unique<direct_gradient>(plan.conv, plan.cpu, reduction_function{reduction_kernel<Shape>});
    } else {
        return std::make_unique<winograd_gradient<Form>>(plan, reduction_function{reduction_kernel<Shape>});
    }
}

template <class Description, step_kind Kind, int Formula>
struct step_for {
    using type = step<Kind>;
};
template <class Description, int Formula>
struct step_for<Description, step_kind::activate, Formula> {
    using type = step<step_kind::activate, detail::activation_at<Description, Formula>>;
};
template <class Description, int Formula>
struct step_for<Description, step_kind::observe, Formula> {
    using type = observe_step;
};

constexpr int formula_of(const detail::graph_view& graph, const detail::step& each) {
    return each.kind == step_kind::activate ? graph[each.node].formula : 0;
}

/// A program without its kernels.
template <class Net, layout Layout, bool Trains>
inline constexpr program outline = [] {
    if constexpr (Trains) {
        return program{detail::graph_of<Net>, detail::training_plan<Net>.view(), target_for(Layout), true};
    } else {
        return program{detail::graph_of<Net>, detail::inference_plan<Net, target_for(Layout)>.view(),
                       target_for(Layout), false};
    }
}();

template <class Description, const program& Code, int Pass, int... Step>
consteval pass_kernel kernel_for(std::integer_sequence<int, Step...> /*steps*/) {
    constexpr const detail::pass& each = Code.plan.passes[Pass];
    constexpr const detail::node& layer = Code.graph[std::max(each.node, 0)];
    using steps = epilogue<
        typename step_for<Description, each.steps[Step].kind, formula_of(Code.graph, each.steps[Step])>::type...>;

    if constexpr (each.multiplies()) {
        constexpr detail::convolution_plan plan = Code.convolution_at(Pass);
        constexpr detail::winograd_form form = plan.winograd;
        if constexpr (each.loop == loop_kind::weight_gradient) {
            return {.make_weight_gradient = make_weight_gradient<plan_reduction(plan.products(), Code.cpu), form>};
        } else if constexpr (plan.chosen() == detail::method::planar) {
            return {.make_convolver = make_planar<plan.planar, steps>};
        } else if constexpr (plan.chosen() == detail::method::dense) {
            return {.make_convolver = make_dense<layer.out.channels, steps>};
        } else {
            return {.make_convolver = make_convolver<plan_gather(plan.products(), Code.cpu), form, steps>};
        }
    } else if constexpr (each.loop == loop_kind::map || each.loop == loop_kind::map_gradient) {
        return {.map = map_kernel<layer.out.channels, Code.cpu.layout, each.loop == loop_kind::map_gradient, steps>};
    } else if constexpr (each.loop == loop_kind::layer || each.loop == loop_kind::layer_gradient) {
        constexpr layer_shape geometry{layer.op, layer.window, Code.cpu.layout,
                                       Code.cpu.pixel_floats(layer.in.channels)};
        return {.layer = layer_kernel<geometry, each.loop == loop_kind::layer_gradient>};
    } else {
        return {};
    }
}

template <class Description, const program& Code, int... Pass>
consteval std::array<pass_kernel, sizeof...(Pass)> kernels_for(std::integer_sequence<int, Pass...> /*passes*/) {
    return {
        kernel_for<Description, Code, Pass>(std::make_integer_sequence<int, Code.plan.passes[Pass].steps.size>{})...};
}

template <class Description, const program& Code>
inline constexpr auto kernels_of =
    kernels_for<Description, Code>(std::make_integer_sequence<int, Code.plan.pass_count>{});

template <class Net, const program& Outline>
program with_kernels() {
    program code = Outline;
    code.kernels = kernels_of<detail::description_for<Net>, Outline>.data();
    return code;
}

/// A broken network has no program; its compile error is raised elsewhere.
template <class Net, layout Layout, bool Trains>
program compile() {
    if constexpr (detail::is_valid<Net>) return with_kernels<Net, outline<Net, Layout, Trains>>();
    return {};
}

template <class Net>
program training_program() {
    return compile<Net, training_layout(detail::graph_of<Net>, this_target), true>();
}

template <class Net, layout Layout>
inline constexpr program observed_outline{detail::graph_of<Net>, detail::observed_plan<Net>.view(), target_for(Layout),
                                          true};

/// The training program with activation statistics. The two share all kernels but those that observe.
template <class Net, layout Layout = training_layout(detail::graph_of<Net>, this_target)>
program observed_program() {
    if constexpr (detail::is_valid<Net>) return with_kernels<Net, observed_outline<Net, Layout>>();
    return {};
}

/// Channels in the lanes suit one image, and any number of large ones. Only small networks also get a program with
/// samples there, since it takes a second copy of the weights.
struct inference_programs {
    program general;  // either may be missing
    program by_batch;
};

template <class Net>
inference_programs inference_program() {
    if constexpr (suits_sample_lanes(detail::graph_of<Net>, this_target)) {
        return {compile<Net, layout::channel_lanes, false>(), compile<Net, layout::sample_lanes, false>()};
    } else {
        return {compile<Net, layout::channel_lanes, false>(), {}};
    }
}

/// Whichever is better at batches, alone: half the code to compile.
template <class Net>
inference_programs validation_program() {
    if constexpr (suits_sample_lanes(detail::graph_of<Net>, this_target)) {
        return {{}, compile<Net, layout::sample_lanes, false>()};
    } else {
        return inference_program<Net>();
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
