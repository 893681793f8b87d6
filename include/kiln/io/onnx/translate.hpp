#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/onnx/elementwise.hpp>
#include <kiln/io/onnx/reshapes.hpp>

/// Walks an ONNX graph, and hands each node to the function for its operator.
namespace kiln::detail::from_onnx {

inline constexpr index first_opset = 9;
inline constexpr index last_opset = 25;
inline constexpr int max_nodes = 10'000;

struct flat_network {
    std::vector<step> steps;
    int output = 0;
    sizes input_dims;
    std::string input_name;
    std::string output_name;
};

inline bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

inline void import_node(node_reader& node) {
    static const std::map<std::string, void (*)(node_reader&)> operators{
        {"Abs", import_unary},
        {"Add", import_arithmetic},
        {"AveragePool", import_pool},
        {"BatchNormalization", import_batchnorm},
        {"Cast", fold_cast},
        {"CastLike", fold_cast},
        {"Clip", import_unary},
        {"Concat", import_concat},
        {"Constant", fold_constant},
        {"ConstantOfShape", fold_fill},
        {"Conv", import_conv},
        {"ConvTranspose", import_conv},
        {"Div", import_arithmetic},
        {"Dropout", import_dropout},
        {"Erf", import_unary},
        {"Exp", import_unary},
        {"Expand", fold_fill},
        {"Flatten", import_flatten},
        {"Gather", fold_gather},
        {"Gelu", import_unary},
        {"Gemm", import_linear},
        {"GlobalAveragePool", import_reduction},
        {"GlobalMaxPool", import_reduction},
        {"HardSigmoid", import_unary},
        {"HardSwish", import_unary},
        {"Identity", [](node_reader& same) { same.give(same.input(0)); }},
        {"LeakyRelu", import_leaky_relu},
        {"Log", import_unary},
        {"MatMul", import_linear},
        {"MaxPool", import_pool},
        {"Mul", import_arithmetic},
        {"Neg", import_negation},
        {"Pad", import_pad},
        {"Pow", import_unary},
        {"ReduceMax", import_reduction},
        {"ReduceMean", import_reduction},
        {"Relu", import_unary},
        {"Reshape", import_reshape},
        {"Resize", import_resize},
        {"Shape", fold_shape},
        {"Sigmoid", import_unary},
        {"Slice", fold_slice},
        {"Softmax", import_softmax},
        {"Sqrt", import_unary},
        {"Squeeze", import_squeeze},
        {"Sub", import_arithmetic},
        {"Swish", import_unary},
        {"Tanh", import_unary},
        {"Transpose", fold_transpose},
        {"Unsqueeze", import_unsqueeze},
        {"Upsample", import_resize},
    };
    const auto found = operators.find(node.type());
    if (found == operators.end()) fail("kiln has no layer for this operator");
    found->second(node);
    node.require_all_understood();
}

/// Nodes need not have names, so the number in the file and the output stand in.
inline std::string title_of(const proto::NodeProto& source, int number) {
    if (!source.name().empty()) return fmt::format("node {} of type {}", quote(source.name()), quote(source.op_type()));
    return fmt::format("node {} of type {}, which makes {}", number, quote(source.op_type()),
                       quote(source.output_size() > 0 ? source.output(0) : ""));
}

inline index opset_of(const proto::ModelProto& model) {
    for (const auto& imported : model.opset_import()) {
        if (!is_standard(imported.domain())) continue;
        if (imported.version() < first_opset || imported.version() > last_opset)
            fail("it has opset {}, and kiln knows {} to {}", imported.version(), first_opset, last_opset);
        return imported.version();
    }
    fail("it names no opset; it may be cut off");
}

inline void declare_input(translation& state, flat_network& network) {
    std::vector<const proto::ValueInfoProto*> inputs;
    for (const auto& input : state.file.model().graph().input())
        if (!state.values.contains(input.name())) inputs.push_back(&input);
    if (inputs.size() != 1) fail("it has {} inputs, and a network has one", inputs.size());
    network.input_name = inputs[0]->name();
    const std::string title = "its input " + quote(network.input_name);
    const auto& tensor = inputs[0]->type().tensor_type();
    if (tensor.elem_type() != proto::TensorProto::FLOAT)
        fail("{} has the type {}, and kiln computes in FLOAT", title, type_name(tensor.elem_type()));
    const auto& axes = tensor.shape().dim();
    if (axes.size() < 2 || axes.size() > 4)
        fail("{} has {} axes, and kiln needs a batch and one to three more", title, axes.size());
    if (axes[0].dim_value() > 0) state.batch = static_cast<double>(axes[0].dim_value());
    for (int axis = 1; axis < axes.size(); ++axis) {
        if (axes[axis].dim_value() < 1)
            fail("{} has no fixed size on axis {}; only the batch may be dynamic", title, axis);
        network.input_dims.push_back(axes[axis].dim_value());
    }
    count_of(network.input_dims, title);
    state.steps.push_back({.facts = {.out = shape_of(network.input_dims)}, .origin = title});
    state.values.emplace(network.input_name, feature_map{0, network.input_dims});
}

inline flat_network translate(model_file& file) {
    const proto::GraphProto& graph = file.model().graph();
    translation state{file, opset_of(file.model())};
    if (graph.node_size() > max_nodes) fail("it has {} nodes, and the limit is {}", graph.node_size(), max_nodes);
    for (const proto::TensorProto& tensor : graph.initializer())
        if (!state.values.emplace(tensor.name(), stored_constant(file, tensor)).second)
            fail("it has two tensors named {}", quote(tensor.name()));
    flat_network network;
    declare_input(state, network);

    for (int i = 0; i < graph.node_size(); ++i) {
        node_reader node{state, graph.node(i), title_of(graph.node(i), i)};
        try {
            if (!is_standard(graph.node(i).domain()))
                fail("its domain {} is not supported", quote(graph.node(i).domain()));
            import_node(node);
        } catch (const error& cause) {
            fail("{}: {}", node.title(), cause.what());
        }
    }

    if (graph.output_size() != 1) fail("it has {} outputs, and a network has one", graph.output_size());
    network.output_name = graph.output(0).name();
    const auto found = state.values.find(network.output_name);
    const auto* output = found == state.values.end() ? nullptr : std::get_if<feature_map>(&found->second);
    if (output != nullptr) require_unpadded(*output);
    if (output == nullptr || output->step == 0) fail("no layer makes its output {}", quote(network.output_name));
    network.output = output->step;
    network.steps = std::move(state.steps);
    return network;
}

}  // namespace kiln::detail::from_onnx
