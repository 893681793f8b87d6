#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/io/onnx/node_reader.hpp>

/// Nodes that are worked out while importing. Exporters use them to compute sizes and paddings.
namespace kiln::detail::from_onnx {

inline bool is_integer(int type) { return type == proto::TensorProto::INT64 || type == proto::TensorProto::INT32; }

inline constant stored_constant(model_file& file, const proto::TensorProto& tensor) {
    return {.dims = file.check(tensor), .type = tensor.data_type(), .stored = &tensor};
}

inline constant constant_list(std::vector<double> values, int type = proto::TensorProto::INT64) {
    if (std::ssize(values) > max_computed_values)
        fail("it computes {} constants, and the limit is {}", values.size(), max_computed_values);
    return {.dims = {std::ssize(values)}, .type = type, .computed = std::move(values)};
}

inline void fold_constant(node_reader& node) {
    using attribute = proto::AttributeProto;
    if (const auto* tensor = node.attribute("value", attribute::TENSOR))
        return node.give(stored_constant(node.state.file, tensor->t()));
    if (const auto* one = node.attribute("value_int", attribute::INT))
        return node.give(constant{.computed = {static_cast<double>(one->i())}});
    if (const auto* one = node.attribute("value_float", attribute::FLOAT))
        return node.give(constant{.type = proto::TensorProto::FLOAT, .computed = {one->f()}});
    if (const auto* many = node.attribute("value_ints", attribute::INTS))
        return node.give(constant_list({many->ints().begin(), many->ints().end()}));
    if (const auto* many = node.attribute("value_floats", attribute::FLOATS))
        return node.give(constant_list({many->floats().begin(), many->floats().end()}, proto::TensorProto::FLOAT));
    fail("it does not hold dense numbers");
}

/// The sizes of an input, the batch included.
inline std::vector<double> all_sizes(const node_reader& node, int i) {
    if (node.is_constant(i)) return {node.fixed(i).dims.begin(), node.fixed(i).dims.end()};
    std::vector<double> all{node.state.batch};
    all.insert(all.end(), node.map(i).dims.begin(), node.map(i).dims.end());
    return all;
}

/// Where a slice's end falls, as in Python.
inline index slice_end(index end, index size, bool backwards = false) {
    return std::clamp<index>(end < 0 ? end + size : end, backwards ? -1 : 0, backwards ? size - 1 : size);
}

inline void fold_shape(node_reader& node) {
    const std::vector<double> all = all_sizes(node, 0);
    const index first = slice_end(node.integer("start", 0), std::ssize(all));
    const index last = slice_end(node.integer("end", std::ssize(all)), std::ssize(all));
    node.give(constant_list({all.begin() + first, all.begin() + std::max(first, last)}));
}

inline void fold_gather(node_reader& node) {
    const std::vector<double> all = node.numbers(0);
    node.require_default("axis", 0);
    if (node.fixed(0).dims.size() != 1) fail("it gathers from more than a list");
    constant picked{.dims = node.fixed(1).dims, .type = node.fixed(0).type};
    for (const index at : node.integers(1)) picked.computed.push_back(all[axis_in(at, std::ssize(all))]);
    node.give(picked);
}

inline void fold_slice(node_reader& node) {
    const std::vector<double> all = node.numbers(0);
    const sizes starts = node.list_or_input("starts", 1);
    const sizes ends = node.list_or_input("ends", 2);
    const sizes axes = node.list_or_input("axes", 3);
    const sizes steps = node.has_input(4) ? node.integers(4) : sizes{1};
    constant part{.dims = node.fixed(0).dims, .type = node.fixed(0).type};
    if (all.empty() || starts.size() != 1 || ends.size() != 1 || steps.size() != 1 || steps[0] == 0 ||
        axis_in(axes.empty() ? 0 : axes[0], std::ssize(part.dims)) != 0)
        fail("it does not slice along the first axis alone");
    const bool backwards = steps[0] < 0;
    const index rows = std::exchange(part.dims[0], 0);
    const index row = std::ssize(all) / rows;
    const index end = slice_end(ends[0], rows, backwards);
    for (index at = std::max<index>(slice_end(starts[0], rows, backwards), 0); backwards ? at > end : at < end;
         at += steps[0], ++part.dims[0])
        part.computed.insert(part.computed.end(), all.begin() + (at * row), all.begin() + ((at + 1) * row));
    node.give(part);
}

inline void fold_concat(node_reader& node) {
    axis_in(node.integer("axis", 0), 1);
    constant joined;
    for (int i = 0; i < node.input_count(); ++i) {
        const std::vector<double> more = node.numbers(i);
        if (node.fixed(i).dims.size() != 1) fail("it joins constants that are not lists");
        joined.computed.insert(joined.computed.end(), more.begin(), more.end());
        joined = constant_list(joined.computed, node.fixed(0).type);
    }
    node.give(joined);
}

inline constant transposed(constant matrix) {
    if (matrix.dims.size() != 2) fail("its constant of the size {} is not a matrix", list_text(matrix.dims));
    const index rows = matrix.dims[0];
    const index columns = matrix.dims[1];
    matrix.dims = {columns, rows};
    if (matrix.stored == nullptr) {
        matrix.computed = turned(std::move(matrix.computed), columns);
    } else if (matrix.stored_columns == 0) {
        matrix.stored_columns = columns;
    } else {
        if (matrix.stored_columns != rows) fail("it transposes a constant that was transposed and then reshaped");
        matrix.stored_columns = 0;
    }
    return matrix;
}

inline void fold_transpose(node_reader& node) {
    const constant& matrix = node.fixed(0);
    if (node.list("perm", {1, 0}) != sizes{1, 0}) fail("it does more than transpose a matrix");
    node.give(transposed(matrix));
}

/// ConstantOfShape, and Expand of one number.
inline void fold_fill(node_reader& node) {
    const bool expands = node.type() == "Expand";
    constant one{.type = proto::TensorProto::FLOAT, .computed = {0}};
    if (expands) {
        one = node.fixed(0);
    } else if (const auto* value = node.attribute("value", proto::AttributeProto::TENSOR)) {
        one = stored_constant(node.state.file, value->t());
    }
    constant filled{.dims = node.integers(expands ? 1 : 0), .type = one.type};
    if (one.count() != 1 || (expands && one.dims.size() > filled.dims.size())) fail("it repeats more than one number");
    if (filled.count() > max_computed_values)
        fail("it computes {} constants, and the limit is {}", filled.count(), max_computed_values);
    filled.computed.assign(filled.count(), one.read<double>(node.state.file)[0]);
    node.give(filled);
}

/// Cast and CastLike.
inline void fold_cast(node_reader& node) {
    const auto type_of = [&](int i) { return node.is_constant(i) ? node.fixed(i).type : proto::TensorProto::FLOAT; };
    const auto to = static_cast<int>(node.type() == "Cast" ? node.integer("to", 0) : type_of(1));
    node.ignore({"saturate", "round_mode"});  // of 8-bit floats
    if (to == type_of(0)) return node.give(node.input(0));
    if (!node.is_constant(0) || (to != proto::TensorProto::FLOAT && to != proto::TensorProto::INT64))
        fail("it casts to {}, and kiln computes in FLOAT", type_name(to));
    constant cast{.dims = node.fixed(0).dims, .type = to, .computed = node.numbers(0)};
    for (double& value : cast.computed) {
        if (value == any_batch && !is_integer(to)) fail("it computes with the batch's size");
        value = is_integer(to) ? std::trunc(value) : static_cast<float>(value);
    }
    node.give(cast);
}

/// Add, Sub, Mul or Div, of numbers or of formulas.
template <std::convertible_to<formula> Operand>
Operand arithmetic(const std::string& type, const Operand& a, const Operand& b) {
    if (type == "Add") return a + b;
    if (type == "Sub") return a - b;
    return type == "Mul" ? a * b : a / b;
}

inline void fold_arithmetic(node_reader& node) {
    const std::vector<double> a = node.numbers(0);
    const std::vector<double> b = node.numbers(1);
    const sizes& left = node.fixed(0).dims;
    const sizes& right = node.fixed(1).dims;
    const bool repeats_left = a.size() == 1 && left.size() <= right.size();
    const bool repeats_right = b.size() == 1 && right.size() <= left.size();
    if (left != right && !repeats_left && !repeats_right)
        fail("it combines constants of the sizes {} and {}", list_text(left), list_text(right));
    constant result{.dims = repeats_left ? right : left, .type = node.fixed(0).type};
    for (index i = 0; i < result.count(); ++i) {
        const double x = a[repeats_left ? 0 : i];
        const double y = b[repeats_right ? 0 : i];
        if (x == any_batch || y == any_batch) fail("it computes with the batch's size");
        const double value = arithmetic(node.type(), x, y);
        if (is_integer(result.type) && !is_within(std::abs(value), 0, 0x1p53 - 1))
            fail("it overflows or divides by zero");
        result.computed.push_back(is_integer(result.type) ? std::trunc(value) : static_cast<float>(value));
    }
    node.give(result);
}

}  // namespace kiln::detail::from_onnx
