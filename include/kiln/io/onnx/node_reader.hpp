#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <kiln/io/onnx/steps.hpp>

/// One ONNX node's view of the translation: its inputs, its attributes, and where its result goes.
namespace kiln::detail::from_onnx {

/// The most values in a constant that the importer computes with, as opposed to weights that it copies.
inline constexpr index max_computed_values = 4096;

/// Stands for a dynamic batch's size in a list of integers.
inline constexpr double any_batch = std::numeric_limits<double>::max();

/// A tensor that depends on the input's values. Its first axis is the batch.
struct feature_map {
    int step = 0;
    sizes dims{};  // after the batch
    // Zeros from a Pad node, which the next convolution or pool must take over.
    size2d zeros_before{0, 0};
    size2d zeros_after{0, 0};
    std::string padded_by{};

    [[nodiscard]] index rank() const { return std::ssize(dims) + 1; }
};

/// A Concat looks up each of its beginnings. Lengths are compared first, so that this does not take quadratic time.
struct shorter_first {
    bool operator()(const std::vector<int>& a, const std::vector<int>& b) const {
        return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
};

struct translation {
    model_file& file;
    index opset = 0;
    double batch = any_batch;
    std::map<std::string, std::variant<constant, feature_map>> values{};
    std::vector<step> steps{};
    std::map<std::vector<int>, int, shorter_first> concats{};  // the step that joins these steps
};

/// Counts an axis from the front.
inline index axis_in(index axis, index rank) {
    if (axis < -rank || axis >= rank) fail("it names axis {} of {}", axis, rank);
    return axis < 0 ? axis + rank : axis;
}

inline void require_unpadded(const feature_map& map) {
    if (!map.padded_by.empty())
        fail("it reads {}, and kiln pads only as part of a convolution or a pool", map.padded_by);
}

class node_reader {
  public:
    node_reader(translation& state, const proto::NodeProto& source, std::string title)
        : state(state), source_(source), title_(std::move(title)) {}

    translation& state;

    [[nodiscard]] const std::string& type() const { return source_.op_type(); }
    [[nodiscard]] const std::string& title() const { return title_; }

    [[nodiscard]] int output_count() const { return source_.output_size(); }
    [[nodiscard]] int input_count() const { return source_.input_size(); }
    [[nodiscard]] bool has_input(int i) const { return i < input_count() && !source_.input(i).empty(); }
    [[nodiscard]] bool is_constant(int i) const { return std::holds_alternative<constant>(input(i)); }

    [[nodiscard]] const std::variant<constant, feature_map>& input(int i) const {
        if (!has_input(i)) fail("it lacks input {}", i);
        const auto found = state.values.find(source_.input(i));
        if (found == state.values.end())
            fail("it reads {}, which is not the first output of an earlier node", quote(source_.input(i)));
        return found->second;
    }

    [[nodiscard]] const feature_map& padded_map(int i) const {
        if (is_constant(i)) fail("its input {} is a constant, where kiln needs a feature map", quote(source_.input(i)));
        return std::get<feature_map>(input(i));
    }

    [[nodiscard]] const feature_map& map(int i) const {
        require_unpadded(padded_map(i));
        return padded_map(i);
    }

    [[nodiscard]] const constant& fixed(int i) const {
        if (!is_constant(i))
            fail("its input {} is a feature map, where kiln needs a constant", quote(source_.input(i)));
        return std::get<constant>(input(i));
    }

    [[nodiscard]] const constant& weights(int i) const {
        if (fixed(i).type != proto::TensorProto::FLOAT)
            fail("its input {} has the type {}, not FLOAT", quote(source_.input(i)), type_name(fixed(i).type));
        return fixed(i);
    }

    [[nodiscard]] std::vector<double> numbers(int i) const {
        if (fixed(i).count() > max_computed_values)
            fail("it computes with {} constants, and the limit is {}", fixed(i).count(), max_computed_values);
        return fixed(i).read<double>(state.file);
    }

    [[nodiscard]] float scalar(int i) const {
        if (fixed(i).count() != 1) fail("its input {} is not a single number", quote(source_.input(i)));
        return static_cast<float>(numbers(i)[0]);
    }

    /// Cut to ±2^53, since "to the end" is written as the largest integer.
    [[nodiscard]] sizes integers(int i) const {
        sizes all;
        for (const double number : numbers(i)) {
            if (number == any_batch) fail("its input {} depends on the batch's size", quote(source_.input(i)));
            if (number != std::floor(number)) fail("its input {} is not made of integers", quote(source_.input(i)));
            all.push_back(static_cast<index>(std::clamp(number, -0x1p53, 0x1p53)));
        }
        return all;
    }

    /// Null if it is absent. Asking for an attribute says that the caller reproduces it.
    const proto::AttributeProto* attribute(const std::string& name, proto::AttributeProto::AttributeType type) {
        understood_.insert(name);
        for (const proto::AttributeProto& found : source_.attribute()) {
            if (found.name() != name) continue;
            if (found.type() != type) fail("its attribute {} has the wrong type", name);
            return &found;
        }
        return nullptr;
    }

    index integer(const std::string& name, index usual) {
        const auto* found = attribute(name, proto::AttributeProto::INT);
        return found != nullptr ? found->i() : usual;
    }
    float number(const std::string& name, float usual) {
        const auto* found = attribute(name, proto::AttributeProto::FLOAT);
        return found != nullptr ? found->f() : usual;
    }
    std::string text(const std::string& name, const std::string& usual) {
        const auto* found = attribute(name, proto::AttributeProto::STRING);
        return found != nullptr ? found->s() : usual;
    }
    sizes list(const std::string& name, const sizes& usual = {}) {
        const auto* found = attribute(name, proto::AttributeProto::INTS);
        return found != nullptr ? sizes{found->ints().begin(), found->ints().end()} : usual;
    }

    /// Later opsets made inputs of many attributes.
    sizes list_or_input(const std::string& name, int i) { return has_input(i) ? integers(i) : list(name); }
    float number_or_input(const std::string& name, int i, float usual) {
        return has_input(i) ? scalar(i) : number(name, usual);
    }

    void require_default(const std::string& name, index usual) {
        const index given = integer(name, usual);
        if (given != usual) fail("it has {} = {}, and kiln has only {}", name, given, usual);
    }

    /// For attributes that cannot change the result.
    void ignore(std::initializer_list<std::string> names) { understood_.insert(names); }

    void require_all_understood() const {
        for (const proto::AttributeProto& given : source_.attribute())
            if (!understood_.contains(given.name())) fail("its attribute {} is not supported", quote(given.name()));
    }

    /// Appends a step, whose result has as many axes as `like`.
    feature_map add(step made, const feature_map& like) {
        if (made.inputs.empty()) made.inputs = {like.step};
        made.origin = title_;
        const shape out = made.facts.out;
        state.steps.push_back(std::move(made));
        sizes dims{out.channels};
        if (like.rank() == 4) dims.push_back(out.height);
        if (like.rank() >= 3) dims.push_back(out.width);
        return {static_cast<int>(state.steps.size()) - 1, dims};
    }

    void give(std::variant<constant, feature_map> result) {
        if (output_count() == 0) fail("it has no output");
        if (!state.values.emplace(source_.output(0), std::move(result)).second)
            fail("its output {} is already defined", quote(source_.output(0)));
    }

  private:
    const proto::NodeProto& source_;
    std::string title_;
    std::set<std::string> understood_;
};

}  // namespace kiln::detail::from_onnx
