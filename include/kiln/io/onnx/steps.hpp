#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kiln/io/onnx/file.hpp>
#include <kiln/io/onnx/formula.hpp>
#include <kiln/net/tensors.hpp>

/// What ONNX nodes are turned into: a flat graph of kiln's layers.
namespace kiln::detail::from_onnx {

/// The transpose of a matrix; with 0 columns, the values as they are.
template <std::floating_point Number>
std::vector<Number> turned(std::vector<Number> values, index columns) {
    if (columns == 0) return values;
    std::vector<Number> result(values.size());
    const index rows = std::ssize(values) / columns;
    for (index i = 0; i < std::ssize(values); ++i) result[(i % columns * rows) + (i / columns)] = values[i];
    return result;
}

/// A tensor that does not depend on the input's values.
struct constant {
    sizes dims{};
    int type = proto::TensorProto::INT64;
    std::vector<double> computed{};              // its values, unless
    const proto::TensorProto* stored = nullptr;  // they are still in the file,
    index stored_columns = 0;                    // perhaps as the transpose, which has this many columns

    [[nodiscard]] index count() const { return count_of(dims, "a constant"); }

    template <std::floating_point Number>
    [[nodiscard]] std::vector<Number> read(const model_file& file) const {
        if (stored == nullptr) return {computed.begin(), computed.end()};
        return turned(file.read<Number>(*stored), stored_columns);
    }
};

enum class step_kind : std::uint8_t { layer, residual, concat };

struct step {
    step_kind kind = step_kind::layer;
    std::string type{};               // a layer's, in C++
    node facts{};                     // `out`; for a layer with tensors, all that kiln makes of it
    std::vector<int> inputs{};        // earlier steps; step 0 is the network's input
    std::vector<constant> tensors{};  // in the order of `tensor_roles`
    std::optional<formula> applies{};
    std::string origin{};  // the ONNX node, for messages

    [[nodiscard]] index parameter_count() const { return tensors.empty() ? 0 : facts.parameter_count(); }
    [[nodiscard]] bool is_convolution() const { return !tensors.empty() && facts.is_convolution(); }
};

/// "conv<8, stride<2>>"
inline std::string template_text(std::string_view name, const std::vector<std::string>& arguments) {
    std::string list;
    for (const std::string& argument : arguments) list += (list.empty() ? "" : ", ") + argument;
    return fmt::format("{}<{}>", name, list);
}

/// "3", or "3, 5" where they differ.
inline std::string size_text(size2d size) {
    return size.height == size.width ? std::to_string(size.width) : fmt::format("{}, {}", size.height, size.width);
}

/// The shape of a sample that ONNX gives these sizes, after the batch.
inline shape shape_of(const sizes& dims) {
    if (dims.empty() || dims.size() > 3)
        fail("a sample has the size {}, and kiln needs one to three axes after the batch", list_text(dims));
    if (count_of(dims, "a sample") == 0) fail("a sample has the empty size {}", list_text(dims));
    return {static_cast<int>(dims[0]), dims.size() == 3 ? static_cast<int>(dims[1]) : 1,
            dims.size() > 1 ? static_cast<int>(dims.back()) : 1};
}

inline std::string complaint(rule broken) {
    switch (broken) {
        case rule::kernel_fit:
        case rule::pool_fit: return "its window is larger than its padded input";
        case rule::conv_padding: return "some of its windows see only padding";
        case rule::pool_padding: return "its padding is more than half its window";
        case rule::transposed_padding: return "its padding leaves no output";
        case rule::output_padding: return "its output padding is not below its stride or dilation";
        case rule::groups: return "its groups do not divide its channels";
        case rule::overflow:
        case rule::weight_overflow: return fmt::format("it passes the limit of {} values", max_values);
        default: return "one of its sizes or numbers is out of range";
    }
}

/// Runs the checks that the compiler will run on a layer, so that a refusal can name the node.
template <std::invocable<graph_builder&> Add>
node checked_layer(shape in, Add add) {
    node made;
    graph_builder graph{&made, nullptr, in};
    add(graph);
    if (graph.failed()) fail("{}", complaint(graph.first_problem().broken));
    return made;
}

}  // namespace kiln::detail::from_onnx
