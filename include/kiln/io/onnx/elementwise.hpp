#pragma once

#include <cmath>
#include <map>
#include <numbers>
#include <optional>
#include <string>
#include <utility>

#include <kiln/core/finite.hpp>
#include <kiln/io/onnx/dense.hpp>

/// Nodes that act on each value. Exporters spell one activation as several nodes, so these are gathered into a formula,
/// which takes the name of kiln's layer for it if there is one.
namespace kiln::detail::from_onnx {

inline formula clipped(const formula& x, float low, float high) {
    const auto is_infinity = [](float limit, int sign) {
        return size_as_bits(limit) == infinity_bits && std::signbit(limit) == (sign < 0);
    };
    const formula raised = is_infinity(low, -1) ? x : formula::call("max", x, low);
    return is_infinity(high, 1) ? raised : formula::call("min", raised, high);
}

inline formula hard_sigmoid(const formula& x, float slope = 1.0F / 6, float offset = 0.5F) {
    return clipped((x * slope) + offset, 0, 1);
}

inline formula erf_plus_one(const formula& x) { return formula::call("erf", x / std::numbers::sqrt2_v<float>) + 1; }

inline std::string activation_text(const formula& applied) {
    const formula x;
    const std::pair<formula, const char*> known[] = {
        {formula::call("max", x, 0.0F), "relu"},   {clipped(x, 0, 6), "relu6"},
        {formula::call("sigmoid", x), "sigmoid"},  {formula::call("tanh", x), "tanh_layer"},
        {x * formula::call("sigmoid", x), "silu"}, {formula::call("sigmoid", x) * x, "silu"},
        {x * hard_sigmoid(x), "hardswish"},        {hard_sigmoid(x) * x, "hardswish"},
        {x * erf_plus_one(x) * 0.5F, "gelu"},      {x * (0.5F * erf_plus_one(x)), "gelu"},
        {0.5F * x * erf_plus_one(x), "gelu"}};
    for (const auto& [spelling, name] : known)
        if (applied == spelling) return name;
    if (applied == hard_sigmoid(x)) return template_text("activation", {applied.source(), R"("hardsigmoid")"});
    return template_text("activation", {applied.source()});
}

/// Gives a formula of step `from`, with the sizes of `like`.
inline void give_formula(node_reader& node, const feature_map& like, int from, const formula& applied,
                         const std::string& type = "") {
    if (applied == formula{}) return node.give(feature_map{from, like.dims});
    node.give(node.add({.type = type.empty() ? activation_text(applied) : type,
                        .facts = {.out = shape_of(like.dims)},
                        .inputs = {from},
                        .applies = applied},
                       like));
}

/// The step that a map is a formula of, and that formula. One that has a layer's name is left whole.
inline std::pair<int, formula> unnamed_formula(const node_reader& node, const feature_map& map) {
    const step& last = node.state.steps[map.step];
    if (last.applies && last.type.starts_with("activation")) return {last.inputs[0], *last.applies};
    return {map.step, {}};
}

inline formula unary_formula(node_reader& node, const formula& x) {
    static const std::map<std::string, std::string> functions{{"Abs", "abs"},  {"Erf", "erf"},         {"Exp", "exp"},
                                                              {"Log", "log"},  {"Sigmoid", "sigmoid"}, {"Sqrt", "sqrt"},
                                                              {"Tanh", "tanh"}};
    const float infinity = float_infinity();
    const std::string& type = node.type();
    if (functions.contains(type)) return formula::call(functions.at(type), x);
    if (type == "Relu") return clipped(x, 0, infinity);
    if (type == "Clip")
        return clipped(x, node.number_or_input("min", 1, -infinity), node.number_or_input("max", 2, infinity));
    if (type == "HardSigmoid") return hard_sigmoid(x, node.number("alpha", 0.2F), node.number("beta", 0.5F));
    if (type == "HardSwish") return x * hard_sigmoid(x);
    if (type == "Swish") {
        const float alpha = node.number("alpha", 1);
        return x * formula::call("sigmoid", alpha == 1 ? x : alpha * x);
    }
    if (type == "Gelu") {
        const std::string form = node.text("approximate", "none");
        if (form == "none") return x * erf_plus_one(x) * 0.5F;
        if (form != "tanh") fail("its approximate {} is not supported", quote(form));
        return 0.5F * x * (1 + formula::call("tanh", 0.7978846F * (x + (0.044715F * x * x * x))));
    }
    const float power = node.scalar(1);
    if (power != 2 && power != 3) fail("its exponent is {}, and only 2 and 3 are supported", power);
    return power == 2 ? formula::call("square", x) : x * x * x;
}

inline void import_unary(node_reader& node) {
    const feature_map& map = node.map(0);
    // These are the inner parts of longer formulas; the rest are layers of their own.
    const bool is_part = node.type() == "Erf" || node.type() == "Pow";
    const auto [from, inner] = is_part ? unnamed_formula(node, map) : std::pair{map.step, formula{}};
    give_formula(node, map, from, unary_formula(node, inner));
}

inline void import_leaky_relu(node_reader& node) {
    const float slope = node.number("alpha", 0.01F);
    const formula x;
    give_formula(node, node.map(0), node.map(0).step, formula::call("select", x > 0, x, slope * x),
                 template_text("leaky_relu", {slope == 0.01F ? "" : number_text(slope)}));
}

/// PyTorch has no minimum pool: it is written -max_pool(-x).
inline void import_negation(node_reader& node) {
    const feature_map& map = node.map(0);
    step pool = node.state.steps[map.step];
    if (pool.type.starts_with("max_pool") && node.state.steps[pool.inputs[0]].applies == -formula{}) {
        pool.type.replace(0, 3, "min");
        pool.inputs = node.state.steps[pool.inputs[0]].inputs;
        return node.give(node.add(pool, map));
    }
    give_formula(node, map, map.step, -formula{});
}

inline void import_dropout(node_reader& node) {
    const feature_map& map = node.map(0);
    if (node.has_input(2) && node.scalar(2) != 0) fail("it is in training mode; export the model after eval()");
    const float ratio = node.number_or_input("ratio", 1, 0.5F);
    if (!is_within(ratio, 0, 1)) fail("its ratio is {}, which is not a probability", ratio);
    node.ignore({"seed"});
    const std::string type = template_text("dropout", {ratio == 0.5F ? "" : number_text(ratio)});
    node.give(node.add({.type = type, .facts = {.out = shape_of(map.dims)}}, map));
}

inline void combine_with_constant(node_reader& node, int constant_at) {
    const feature_map& map = node.map(1 - constant_at);
    const constant& values = node.weights(constant_at);
    const step& last = node.state.steps[map.step];
    if (node.type() == "Add" && last.tensors.size() == 1 && is_per_channel(values, map))
        return node.give(node.add(with_bias(last, values), map));
    if (values.count() != 1 || std::ssize(values.dims) > map.rank())
        fail("kiln has no layer that combines a map with a constant of the size {}{}", list_text(values.dims),
             map.step == 0 ? "; export the model without its normalisation, and name that when importing" : "");
    const auto [from, x] = unnamed_formula(node, map);
    const formula number = node.scalar(constant_at);
    give_formula(node, map, from,
                 constant_at == 0 ? arithmetic(node.type(), number, x) : arithmetic(node.type(), x, number));
}

/// The latest step that both are formulas of.
inline std::optional<int> shared_argument(const std::vector<step>& steps, int a, int b) {
    while (a != b) {
        int& later = a > b ? a : b;
        if (!steps[later].applies) return std::nullopt;
        later = steps[later].inputs[0];
    }
    return a;
}

inline formula formula_between(const std::vector<step>& steps, int from, int to) {
    formula whole;
    for (; to != from; to = steps[to].inputs[0]) whole = whole.of(steps[to].applies.value_or(formula{}));
    return whole;
}

/// Add, Sub, Mul and Div.
inline void import_arithmetic(node_reader& node) {
    if (node.is_constant(0) && node.is_constant(1)) return fold_arithmetic(node);
    if (node.is_constant(0) || node.is_constant(1)) return combine_with_constant(node, node.is_constant(0) ? 0 : 1);
    const feature_map& a = node.map(0);
    const feature_map& b = node.map(1);
    if (a.dims != b.dims)
        fail("it combines samples of {} and {}, and kiln does not broadcast", list_text(a.dims), list_text(b.dims));
    const std::vector<step>& steps = node.state.steps;
    if (const std::optional<int> from = shared_argument(steps, a.step, b.step))
        return give_formula(
            node, a, *from,
            arithmetic(node.type(), formula_between(steps, *from, a.step), formula_between(steps, *from, b.step)));
    if (node.type() != "Add") fail("kiln's branches meet only in a sum or a concatenation");
    node.give(
        node.add({.kind = step_kind::residual, .facts = {.out = shape_of(a.dims)}, .inputs = {a.step, b.step}}, a));
}

}  // namespace kiln::detail::from_onnx
