// Changes one field of an ONNX model, or joins two models. Plain mutations seldom leave a protobuf that parses, let
// alone a graph whose names connect.
#include <vector>

#include <onnx/onnx_pb.h>

#include "mutation.hpp"

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

std::vector<const FieldDescriptor*> fields_in(const Message& message) {
    std::vector<const FieldDescriptor*> fields;
    message.GetReflection()->ListFields(message, &fields);
    return fields;
}

void collect(Message& message, std::vector<Message*>& all) {
    all.push_back(&message);
    const Reflection& access = *message.GetReflection();
    for (const FieldDescriptor* field : fields_in(message)) {
        if (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE) continue;
        if (!field->is_repeated()) collect(*access.MutableMessage(&message, field), all);
        for (int i = 0; field->is_repeated() && i < access.FieldSize(message, field); ++i)
            collect(*access.MutableRepeatedMessage(&message, field, i), all);
    }
}

/// Mostly the name of a feature map.
std::string any_value(const onnx::GraphProto& graph, fuzz::dice& dice) {
    if (graph.initializer_size() > 0 && dice.one_in(4)) return dice.pick(graph.initializer()).name();
    std::vector<std::string> names{graph.input_size() > 0 ? graph.input(0).name() : ""};
    for (const onnx::NodeProto& node : graph.node())
        names.insert(names.end(), node.output().begin(), node.output().end());
    return dice.pick(names);
}

/// Sets a field, or item `at` of a repeated one, which may be the one after its last.
void set(Message& message, const FieldDescriptor* field, int at, const onnx::GraphProto& graph, fuzz::dice& dice) {
    const Reflection& access = *message.GetReflection();
    const bool adds = field->is_repeated() && at == access.FieldSize(message, field);
    const auto put = [&](const auto& value, auto set_one, auto set_item, auto add) {
        if (adds) return (access.*add)(&message, field, value);
        field->is_repeated() ? (access.*set_item)(&message, field, at, value)
                             : (access.*set_one)(&message, field, value);
    };
    const auto text = [&] {
        if (field->name() == "input") return any_value(graph, dice);
        if (adds) return std::string();
        return fuzz::mutated(field->is_repeated() ? access.GetRepeatedString(message, field, at)
                                                  : access.GetString(message, field));
    };
    using R = Reflection;
    switch (field->cpp_type()) {
        case FieldDescriptor::CPPTYPE_INT32:
            return put(static_cast<int>(dice.integer()), &R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32);
        case FieldDescriptor::CPPTYPE_INT64:
            return put(dice.integer(), &R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64);
        case FieldDescriptor::CPPTYPE_FLOAT:
            return put(static_cast<float>(dice.real()), &R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat);
        case FieldDescriptor::CPPTYPE_DOUBLE:
            return put(dice.real(), &R::SetDouble, &R::SetRepeatedDouble, &R::AddDouble);
        case FieldDescriptor::CPPTYPE_ENUM:
            return put(field->enum_type()->value(dice.below(field->enum_type()->value_count())), &R::SetEnum,
                       &R::SetRepeatedEnum, &R::AddEnum);
        case FieldDescriptor::CPPTYPE_STRING: return put(text(), &R::SetString, &R::SetRepeatedString, &R::AddString);
        default: return;
    }
}

void change_a_field(Message& message, const onnx::GraphProto& graph, fuzz::dice& dice) {
    const Reflection& access = *message.GetReflection();
    const auto present = fields_in(message);
    const auto& type = *message.GetDescriptor();
    const FieldDescriptor* field =
        present.empty() || dice.one_in(8) ? type.field(dice.below(type.field_count())) : dice.pick(present);
    const int size = field->is_repeated() ? access.FieldSize(message, field) : 0;
    if (dice.one_in(12)) return access.ClearField(&message, field);
    if (size > 0 && (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE || dice.one_in(8))) {
        for (int i = dice.below(size); i + 1 < size; ++i) access.SwapElements(&message, field, i, i + 1);
        return access.RemoveLast(&message, field);
    }
    set(message, field, size == 0 || dice.one_in(6) ? size : dice.below(size), graph, dice);
}

/// Gives a tensor as many values as its sizes say, in a list where single ones can be changed.
template <class Number>
void refill(onnx::TensorProto& tensor, google::protobuf::RepeatedField<Number>& list) {
    double count = 1;
    for (const std::int64_t size : tensor.dims()) count *= static_cast<double>(size);
    if (!(count >= 0 && count <= 1024)) return;
    list.Resize(static_cast<int>(count), 1);
    if (!list.empty())
        tensor.raw_data().copy(reinterpret_cast<char*>(list.mutable_data()), list.size() * sizeof(Number));
    tensor.clear_raw_data();
}

void refill(onnx::TensorProto& tensor) {
    switch (tensor.data_type()) {
        case onnx::TensorProto::FLOAT: return refill(tensor, *tensor.mutable_float_data());
        case onnx::TensorProto::DOUBLE: return refill(tensor, *tensor.mutable_double_data());
        case onnx::TensorProto::INT64: return refill(tensor, *tensor.mutable_int64_data());
        default: return refill(tensor, *tensor.mutable_int32_data());
    }
}

/// Runs `more` on one of the graph's values, mostly its output.
void append(onnx::GraphProto& graph, onnx::GraphProto more, fuzz::dice& dice) {
    if (graph.output_size() == 0 || more.input_size() == 0 || more.output_size() == 0) return;
    const std::string joint = dice.one_in(3) ? any_value(graph, dice) : graph.output(0).name();
    const std::string suffix = std::to_string(dice.below(1000));
    const auto rename = [&](std::string& name) {
        if (!name.empty()) name = name == more.input(0).name() ? joint : name + suffix;
    };
    for (onnx::TensorProto& tensor : *more.mutable_initializer()) rename(*tensor.mutable_name());
    for (onnx::NodeProto& node : *more.mutable_node()) {
        for (std::string& name : *node.mutable_input()) rename(name);
        for (std::string& name : *node.mutable_output()) rename(name);
    }
    graph.mutable_initializer()->MergeFrom(more.initializer());
    graph.mutable_node()->MergeFrom(more.node());
    graph.mutable_output(0)->set_name(more.output(0).name() + suffix);
}

/// Gives a node the operator, or an attribute, of another.
void borrow(onnx::NodeProto& node, const onnx::NodeProto& other, fuzz::dice& dice) {
    if (other.attribute_size() == 0 || dice.one_in(2)) return node.set_op_type(other.op_type());
    *node.add_attribute() = dice.pick(other.attribute());
}

/// Without what kiln never reads, on which changes would be wasted.
bool parse(const std::uint8_t* data, std::size_t size, onnx::ModelProto& model) {
    if (!model.ParseFromArray(data, static_cast<int>(size))) return false;
    model.DiscardUnknownFields();
    model.mutable_graph()->clear_value_info();
    for (onnx::ValueInfoProto& output : *model.mutable_graph()->mutable_output()) output.clear_type();
    return true;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
    fuzz::dice dice{seed};
    onnx::ModelProto model;
    if (dice.one_in(20) || !parse(data, size, model)) return LLVMFuzzerMutate(data, size, max_size);
    std::vector<Message*> messages;
    collect(model, messages);
    Message& chosen = *dice.pick(messages);
    change_a_field(chosen, model.graph(), dice);
    if (auto* tensor = dynamic_cast<onnx::TensorProto*>(&chosen); tensor != nullptr && !dice.one_in(4)) refill(*tensor);
    return fuzz::hand_over(model.SerializeAsString(), data, max_size);
}

extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size, std::uint8_t* out,
                                                 std::size_t max_size, unsigned seed) {
    fuzz::dice dice{seed};
    onnx::ModelProto model;
    onnx::ModelProto other;
    if (!parse(first, first_size, model) || !parse(second, second_size, other)) return 0;
    onnx::GraphProto& graph = *model.mutable_graph();
    if (graph.node_size() > 0 && other.graph().node_size() > 0 && dice.one_in(2)) {
        borrow(dice.pick(*graph.mutable_node()), dice.pick(other.graph().node()), dice);
    } else {
        append(graph, other.graph(), dice);
    }
    return model.ByteSizeLong() > max_size ? 0 : fuzz::hand_over(model.SerializeAsString(), out, max_size);
}
