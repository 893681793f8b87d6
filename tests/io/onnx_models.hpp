#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <kiln/io/onnx.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"

namespace test {

using ints = std::vector<std::int64_t>;
using attributes = std::vector<std::pair<std::string, std::variant<int, float, std::string, ints>>>;

/// An ONNX model that is built in memory. Its input "x" has a dynamic batch, and its last node makes its output.
struct onnx_model : scratch_folder {
    onnx::ModelProto model;
    onnx::GraphProto& graph = *model.mutable_graph();
    std::filesystem::path path = folder / "model.onnx";
    std::filesystem::path out = folder / "out";

    explicit onnx_model(const ints& sample = {4, 8, 8}, int opset = 20) {
        model.add_opset_import()->set_version(opset);
        graph.add_input()->set_name("x");
        graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
        input_axes().add_dim()->set_dim_param("batch");
        for (const std::int64_t size : sample) input_axes().add_dim()->set_dim_value(size);
        graph.add_output();
    }

    onnx::TensorShapeProto& input_axes() {
        return *graph.mutable_input(0)->mutable_type()->mutable_tensor_type()->mutable_shape();
    }

    /// A tensor without data.
    onnx::TensorProto& claim(const ints& sizes, int type = onnx::TensorProto::FLOAT) {
        onnx::TensorProto& tensor = *graph.add_initializer();
        tensor.set_name("t" + std::to_string(graph.initializer_size()));
        tensor.set_data_type(type);
        tensor.mutable_dims()->Add(sizes.begin(), sizes.end());
        return tensor;
    }

    /// A tensor whose data is in another file.
    std::string external(const ints& sizes, const std::vector<std::pair<std::string, std::string>>& entries) {
        onnx::TensorProto& tensor = claim(sizes);
        tensor.set_data_location(onnx::TensorProto::EXTERNAL);
        for (const auto& [key, value] : entries) {
            auto& entry = *tensor.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        }
        return tensor.name();
    }

    std::string floats(const ints& sizes, const std::vector<float>& values) {
        onnx::TensorProto& tensor = claim(sizes);
        tensor.set_raw_data(values.data(), values.size() * sizeof(float));
        return tensor.name();
    }

    std::string number(float value) { return floats({}, {value}); }

    /// 0, 1, 2, ...
    std::string weights(const ints& sizes) {
        std::vector<float> values(std::ranges::fold_left(sizes, std::int64_t{1}, std::multiplies{}));
        std::iota(values.begin(), values.end(), 0.0F);
        return floats(sizes, values);
    }

    std::string list(const ints& values) {
        onnx::TensorProto& tensor = claim({std::ssize(values)}, onnx::TensorProto::INT64);
        tensor.mutable_int64_data()->Add(values.begin(), values.end());
        return tensor.name();
    }

    /// Adds the node "n1", "n2", ..., and returns its output.
    std::string add(const std::string& type, const std::vector<std::string>& inputs, const attributes& given = {}) {
        onnx::NodeProto& node = *graph.add_node();
        node.set_name("n" + std::to_string(graph.node_size()));
        node.set_op_type(type);
        for (const std::string& input : inputs) node.add_input(input);
        node.add_output(node.name() + "_out");
        for (const auto& [name, value] : given) {
            onnx::AttributeProto& attribute = *node.add_attribute();
            attribute.set_name(name);
            constexpr onnx::AttributeProto::AttributeType types[] = {
                onnx::AttributeProto::INT, onnx::AttributeProto::FLOAT, onnx::AttributeProto::STRING,
                onnx::AttributeProto::INTS};
            attribute.set_type(types[value.index()]);
            if (const auto* integer = std::get_if<int>(&value)) attribute.set_i(*integer);
            if (const auto* real = std::get_if<float>(&value)) attribute.set_f(*real);
            if (const auto* text = std::get_if<std::string>(&value)) attribute.set_s(*text);
            if (const auto* many = std::get_if<ints>(&value)) attribute.mutable_ints()->Add(many->begin(), many->end());
        }
        graph.mutable_output(0)->set_name(node.output(0));
        return node.output(0);
    }

    /// A 1x1 convolution.
    std::string mix(const std::string& input, int from = 4, int to = 4) {
        return add("Conv", {input, weights({to, from, 1, 1}), weights({to})});
    }

    /// Imports it as "net", and returns the header.
    std::string header() const {
        write_file(path, model.SerializeAsString());
        offer_as_seed(model.SerializeAsString());
        return read_file(kiln::import_onnx(path, out, "net").header);
    }

    /// What follows the input in the network's type, on one line.
    std::string layers() const {
        const std::string text = header();
        const std::size_t start = text.find(">,", text.find("network<input<")) + 2;
        std::string line;
        for (const char letter : text.substr(start, text.find(">;\n") - start))
            if (letter != '\n' && (letter != ' ' || (!line.empty() && line.back() != ' ' && line.back() != '<')))
                line += letter;
        return line;
    }

    std::vector<float> saved(const std::string& name) const {
        const kiln::detail::safetensors_reader<> file{kiln::detail::input_file{out / "net.safetensors"}};
        std::vector<float> values(file.tensors().at(name).bytes.size() / sizeof(float));
        file.read_floats(name, file.tensors().at(name).sizes, values);
        return values;
    }

    void check_refused(std::initializer_list<std::string> parts) const {
        check_error([&] { header(); }, parts);
        BOOST_TEST(!std::filesystem::exists(out));
    }
};

}  // namespace test
