#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/io/onnx/constants.hpp>
#include <kiln/io/onnx/windows.hpp>

/// Nodes without weights that change a map's size: reshaping, reducing, resizing and joining.
namespace kiln::detail::from_onnx {

/// The same values under other sizes, which takes no layer or `flatten`.
inline feature_map viewed_as(node_reader& node, feature_map map, const sizes& dims) {
    const shape from = shape_of(map.dims);
    const shape to = shape_of(dims);
    // On a 1x1 map `flatten` changes nothing, but a reader expects it.
    if (to != from || (dims.size() == 1 && map.dims.size() > 1)) {
        if (to != shape{static_cast<int>(from.size())})
            fail("it turns samples of {} into {}, and kiln can only flatten", list_text(map.dims), list_text(dims));
        map = node.add({.type = "flatten", .facts = {.out = to}}, map);
    }
    map.dims = dims;
    return map;
}

/// Gives the first input these sizes. A map's start with the batch, whose value is not looked at.
inline void give_reshaped(node_reader& node, const sizes& dims) {
    if (!node.is_constant(0)) return node.give(viewed_as(node, node.map(0), {dims.begin() + 1, dims.end()}));
    constant same = node.fixed(0);
    if (count_of(dims, "its result") != same.count())
        fail("it turns a constant of {} into {}", list_text(same.dims), list_text(dims));
    same.dims = dims;
    node.give(same);
}

/// The first input's sizes, with 1 for the batch.
inline sizes sizes_of_one(const node_reader& node) {
    if (node.is_constant(0)) return node.fixed(0).dims;
    sizes dims = node.map(0).dims;
    dims.insert(dims.begin(), 1);
    return dims;
}

inline void import_flatten(node_reader& node) {
    const feature_map& map = node.map(0);
    if (axis_in(node.integer("axis", 1), map.rank()) != 1) fail("its axis is not 1, so it mixes the batch with others");
    node.give(viewed_as(node, map, {shape_of(map.dims).size()}));
}

inline void import_reshape(node_reader& node) {
    const sizes old = sizes_of_one(node);
    const bool copies_zeros = node.integer("allowzero", 0) == 0;
    std::vector<double> wanted = node.numbers(1);
    if (!node.is_constant(0)) {
        if (wanted.empty() || (wanted[0] != node.state.batch && wanted[0] != -1 && !(wanted[0] == 0 && copies_zeros)))
            fail("it does not keep the batch as the first axis");
        if (wanted[0] != -1) wanted[0] = 1;
    }
    sizes dims;
    for (const double size : wanted) {
        if (size == any_batch) fail("it moves the batch to another axis");
        if (!is_within(std::abs(size), 0, max_values))
            fail("it claims the size {}, and the limit is {}", size, max_values);
        dims.push_back(size == 0 && copies_zeros && dims.size() < old.size() ? old[dims.size()]
                                                                             : static_cast<index>(size));
    }
    const auto open = std::find(dims.begin(), dims.end(), -1);
    if (open != dims.end()) {
        *open = 1;
        *open = count_of(old, "its input") / std::max<index>(count_of(dims, "its result"), 1);
    }
    if (!node.is_constant(0) && dims[0] != 1) fail("it does not keep the batch as the first axis");
    give_reshaped(node, dims);
}

/// The node's axes, counted from the front. None may be a batch.
inline std::set<index> axes_of(node_reader& node, const sizes& given, index rank) {
    std::set<index> axes;
    for (const index axis : given) axes.insert(axis_in(axis, rank));
    if (axes.size() != given.size()) fail("it names an axis twice");
    if (!node.is_constant(0) && axes.contains(0)) fail("it acts on the batch's axis");
    return axes;
}

inline void import_squeeze(node_reader& node) {
    const sizes old = sizes_of_one(node);
    const std::set<index> axes = axes_of(node, node.list_or_input("axes", 1), std::ssize(old));
    sizes dims;
    for (index axis = 0; axis < std::ssize(old); ++axis) {
        // Without axes, a batch of one goes too; its values are the same with it.
        const bool is_batch = axis == 0 && !node.is_constant(0);
        const bool goes = axes.empty() ? old[axis] == 1 && !is_batch : axes.contains(axis);
        if (goes && old[axis] != 1) fail("it removes axis {}, whose size is {}", axis, old[axis]);
        if (!goes) dims.push_back(old[axis]);
    }
    give_reshaped(node, dims);
}

inline void import_unsqueeze(node_reader& node) {
    sizes dims = sizes_of_one(node);
    const sizes given = node.list_or_input("axes", 1);
    if (given.size() > max_rank) fail("it adds {} axes, and the limit is {}", given.size(), max_rank);
    for (const index axis : axes_of(node, given, std::ssize(dims) + std::ssize(given)))
        dims.insert(dims.begin() + axis, 1);
    give_reshaped(node, dims);
}

/// GlobalAveragePool, GlobalMaxPool, ReduceMean and ReduceMax.
inline void import_reduction(node_reader& node) {
    const feature_map& map = node.map(0);
    std::set<index> axes;
    bool keeps_axes = true;
    if (node.type().starts_with("Global")) {
        for (index axis = 2; axis < map.rank(); ++axis) axes.insert(axis);
    } else {
        axes = axes_of(node, node.list_or_input("axes", 1), map.rank());
        keeps_axes = node.integer("keepdims", 1) != 0;
        node.ignore({"noop_with_empty_axes"});
    }
    if (axes.empty() || axes.contains(1)) fail("kiln reduces only over height and width");
    sizes pooled = map.dims;
    sizes kept = map.dims;
    for (const index axis : axes) {
        pooled[axis - 1] = 1;
        kept[axis - 1] = keeps_axes ? 1 : 0;
    }
    std::erase(kept, 0);
    const shape out = shape_of(pooled);
    const char* name = node.type().contains("Max") ? "adaptive_max_pool" : "adaptive_avg_pool";
    const step pool{.type = template_text(name, {size_text({out.height, out.width})}), .facts = {.out = out}};
    node.give(viewed_as(node, node.add(pool, map), kept));
}

/// Whether a Resize is bilinear. It must take its values from where `upsample` does, at any whole factor.
inline bool resize_blends(node_reader& node) {
    const bool is_old = node.state.opset < 11;
    const std::string mode = node.text("mode", "nearest");
    const std::string grid = node.text("coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel");
    const std::string rounding = node.text("nearest_mode", is_old ? "floor" : "round_prefer_floor");
    node.ignore({"cubic_coeff_a", "extrapolation_value"});  // of modes that are refused
    node.require_default("antialias", 0);
    node.require_default("exclude_outside", 0);
    if (node.text("keep_aspect_ratio_policy", "stretch") != "stretch") fail("it has a keep_aspect_ratio_policy");
    const bool is_centred = grid == "half_pixel" || grid == "pytorch_half_pixel" || grid == "half_pixel_symmetric";
    if (mode == "linear" && is_centred) return true;
    if (mode == "nearest" &&
        (is_centred ? rounding.starts_with("round_") : grid == "asymmetric" && rounding == "floor"))
        return false;
    fail("kiln's upsample lacks the mode {} with coordinates {}{}", quote(mode), quote(grid),
         mode == "nearest" ? " and rounding " + quote(rounding) : "");
}

/// Resize, and its forerunner Upsample.
inline void import_resize(node_reader& node) {
    const feature_map& map = node.map(0);
    const bool blends = resize_blends(node);
    const std::vector<double> old = all_sizes(node, 0);
    const bool has_sizes = node.has_input(3);
    std::vector<double> factors = node.numbers(has_sizes ? 3 : 2 - static_cast<int>(node.state.opset < 11));
    if (factors.size() != old.size()) fail("it does not give a scale or a size for each axis");
    sizes whole;
    for (std::size_t axis = 0; axis < old.size(); ++axis) {
        const double factor = has_sizes ? factors[axis] / old[axis] : factors[axis];
        if (axis < 2 && factor != 1) fail("it resizes the batch or the channels");
        if (!is_within(factor, 1, max_window_number) || factor != std::floor(factor))
            fail("it resizes by {}, and kiln's upsample takes whole factors, to a limit of {}", factor,
                 max_window_number);
        if (axis >= 2) whole.push_back(static_cast<index>(factor));
    }
    const auto [down, across] = per_axis(whole, map, "scales", 1);
    const shape in = shape_of(map.dims);
    std::vector<std::string> options{std::to_string(down)};
    if (across != down) options.push_back(fmt::format("width<{}>", across));
    if (blends) options.emplace_back("bilinear");
    const shape out = shape_of({in.channels, index{in.height} * down, index{in.width} * across});
    node.give(node.add({.type = template_text("upsample", options), .facts = {.out = out}}, map));
}

inline void import_concat(node_reader& node) {
    if (node.is_constant(0)) return fold_concat(node);
    const feature_map& first = node.map(0);
    if (axis_in(node.integer("axis", 0), first.rank()) != 1) fail("its axis is not 1, and kiln joins only channels");
    if (node.input_count() == 1) return node.give(first);
    sizes dims = first.dims;
    std::vector<int> parts{first.step};
    for (int i = 1; i < node.input_count(); ++i) {
        const feature_map& next = node.map(i);
        if (!std::equal(dims.begin() + 1, dims.end(), next.dims.begin() + 1, next.dims.end()))
            fail("it joins samples of {} and {}", list_text(first.dims), list_text(next.dims));
        dims[0] += next.dims[0];
        // DenseNet joins all earlier maps afresh each time, which nests only as the last join and one more.
        const auto earlier = node.state.concats.find(parts);
        if (earlier != node.state.concats.end()) parts = {earlier->second};
        parts.push_back(next.step);
    }
    const feature_map joined =
        node.add({.kind = step_kind::concat, .facts = {.out = shape_of(dims)}, .inputs = parts}, first);
    node.state.concats[parts] = joined.step;
    node.give(joined);
}

}  // namespace kiln::detail::from_onnx
