#pragma once

#include <string>
#include <vector>

#include <kiln/io/onnx/constants.hpp>
#include <kiln/net/conv.hpp>
#include <kiln/net/regularisers.hpp>

/// Nodes that act on each pixel's channels: dense layers, biases, batchnorm and softmax.
namespace kiln::detail::from_onnx {

/// Whether a constant, broadcast against the map, is one number for each channel.
inline bool is_per_channel(const constant& values, const feature_map& map) {
    const index channels_at = std::ssize(values.dims) - std::ssize(map.dims);
    return values.count() == map.dims[0] && channels_at <= 1 &&
           (channels_at >= 0 ? values.dims[channels_at] : 1) == map.dims[0];
}

/// Gives a layer that has `no_bias`, which is always its last option, this bias.
inline step with_bias(step layer, const constant& bias) {
    layer.type = layer.type.substr(0, layer.type.rfind(", no_bias")) + ">";
    layer.facts.bias = true;
    layer.tensors.push_back(bias);
    return layer;
}

/// Gemm and MatMul.
inline void import_linear(node_reader& node) {
    const feature_map& map = node.map(0);
    if (map.rank() != 2) fail("its input has samples of {}, and kiln's linear needs flat ones", list_text(map.dims));
    node.require_default("transA", 0);
    const float alpha = node.number("alpha", 1);
    const float beta = node.number("beta", 1);
    if (alpha != 1 || (beta != 1 && node.has_input(2)))
        fail("it has alpha = {} and beta = {}, and kiln has only 1", alpha, beta);
    const constant weight = node.integer("transB", 0) != 0 ? node.weights(1) : transposed(node.weights(1));
    if (weight.dims.size() != 2 || weight.dims[1] != map.dims[0])
        fail("its weight of the size {} does not fit {} features", list_text(node.weights(1).dims), map.dims[0]);
    const auto features = static_cast<int>(weight.dims[0]);
    step made{.type = fmt::format("linear<{}, no_bias>", features), .tensors = {weight}};
    made.facts = checked_layer(shape_of(map.dims), [&](graph_builder& graph) {
        add_conv(graph, "linear", features, {.given = takes::no_bias, .kernel = {1, 1}}, 2);
    });
    if (node.has_input(2)) {
        if (!is_per_channel(node.weights(2), {.dims = {features}})) fail("its bias is not one number for each feature");
        made = with_bias(made, node.weights(2));
    }
    node.give(node.add(made, map));
}

inline void import_batchnorm(node_reader& node) {
    const feature_map& map = node.map(0);
    if (node.integer("training_mode", 0) != 0 || node.output_count() > 1)
        fail("it is in training mode; export the model after eval()");
    const float epsilon = node.number("epsilon", 1e-5F);
    // ONNX's momentum is the old statistics' share. Rounding undoes the error of a float's 1 - m.
    const double momentum = std::round((1.0 - node.number("momentum", 0.9F)) * 1e6) / 1e6;
    step made;
    made.facts = checked_layer(shape_of(map.dims), [&](graph_builder& graph) {
        batchnorm<>::add(graph, {.eps = epsilon, .momentum = momentum});
    });
    for (int i = 1; i <= 4; ++i) {
        made.tensors.push_back(node.weights(i));
        if (node.weights(i).dims != sizes{map.dims[0]}) fail("its input {} is not one number for each channel", i);
    }
    std::vector<std::string> options;
    if (epsilon != static_cast<float>(settings{}.eps)) options.push_back(template_text("eps", {number_text(epsilon)}));
    if (momentum != settings{}.momentum) options.push_back(fmt::format("momentum<{}>", momentum));
    made.type = template_text("batchnorm", options);
    node.give(node.add(made, map));
}

inline void import_softmax(node_reader& node) {
    const feature_map& map = node.map(0);
    const shape in = shape_of(map.dims);
    const bool flattens = node.state.opset < 13;
    if (axis_in(node.integer("axis", flattens ? 1 : -1), map.rank()) != 1 || (flattens && in.pixels() != 1))
        fail("it is not over the channels alone, as kiln's softmax is");
    node.give(node.add({.type = "softmax", .facts = {.out = in}}, map));
}

}  // namespace kiln::detail::from_onnx
