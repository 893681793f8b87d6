#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <kiln/io/onnx/node_reader.hpp>
#include <kiln/net/conv.hpp>
#include <kiln/net/pool.hpp>

/// Convolutions, pools and their padding. ONNX pads each side by any amount. kiln takes such a node where one of its
/// own options puts the same windows in the same places.
namespace kiln::detail::from_onnx {

inline constexpr index max_window_number = 1'048'576;
inline constexpr int size2d::* both_axes[] = {&size2d::height, &size2d::width};

/// One number for each axis after the channels. A signal's height gets `neutral`, which is also the least allowed.
inline size2d per_axis(const sizes& given, const feature_map& map, std::string_view name, int neutral) {
    if (map.rank() < 3) fail("its input has no axis to slide along");
    if (given.empty()) return {neutral, neutral};
    if (std::ssize(given) != map.rank() - 2)
        fail("its {} has {} numbers for {} axes", name, given.size(), map.rank() - 2);
    for (const index number : given)
        if (number < neutral || number > max_window_number)
            fail("its {} has {}, and the limits are {} and {}", name, number, neutral, max_window_number);
    return {given.size() == 2 ? static_cast<int>(given[0]) : neutral, static_cast<int>(given.back())};
}

/// How a node slides over its input.
struct sliding {
    feature_map input;
    size2d size;      // of the input, without a Pad node's zeros
    settings chosen;  // `pad` is all the padding before
    size2d after;     // and this is all after

    sliding(node_reader& node, feature_map map, const sizes& kernel) : input(std::move(map)) {
        size = {shape_of(input.dims).height, shape_of(input.dims).width};
        if (kernel.empty()) fail("it has no kernel_shape");
        chosen.kernel = per_axis(kernel, input, "kernel", 1);
        chosen.stride = per_axis(node.list("strides"), input, "strides", 1);
        chosen.dilation = per_axis(node.list("dilations"), input, "dilations", 1);
        const std::string automatic = node.text("auto_pad", "NOTSET");
        const sizes pads = node.list("pads");
        const auto middle = pads.begin() + (std::ssize(pads) / 2);
        chosen.pad = per_axis({pads.begin(), middle}, input, "pads", 0);
        after = per_axis({middle, pads.end()}, input, "pads", 0);
        if (pads.size() % 2 != 0) fail("it has an odd number of pads");
        if (automatic != "NOTSET" && (chosen.pad != size2d{0, 0} || after != size2d{0, 0}))
            fail("it has both auto_pad and pads");
        const bool same = (automatic == "SAME_UPPER" || automatic == "SAME_LOWER") && node.type() != "ConvTranspose";
        if (!same && automatic != "NOTSET" && automatic != "VALID")
            fail("its auto_pad {} is not supported", quote(automatic));
        for (const auto axis : both_axes) {
            if (reach(axis) > max_window_number)
                fail("its window spans {}, and the limit is {}", reach(axis), max_window_number);
            if (same) {
                const index length = index{size.*axis} + input.zeros_before.*axis + input.zeros_after.*axis;
                const auto total =
                    static_cast<int>(std::max<index>(0, reach(axis) - 1 - ((length - 1) % stride(axis))));
                chosen.pad.*axis = automatic == "SAME_UPPER" ? total / 2 : total - (total / 2);
                after.*axis = total - chosen.pad.*axis;
            }
            chosen.pad.*axis += input.zeros_before.*axis;
            after.*axis += input.zeros_after.*axis;
        }
    }

    [[nodiscard]] index reach(int size2d::* axis) const { return make_axis(chosen, axis).reach(); }
    [[nodiscard]] index stride(int size2d::* axis) const { return chosen.stride.*axis; }

    /// How many windows ONNX has.
    [[nodiscard]] index positions(int size2d::* axis, bool rounds_up = false) const {
        const index end_of_input = index{size.*axis} + chosen.pad.*axis;
        const index room = end_of_input + after.*axis - reach(axis) + (rounds_up ? stride(axis) - 1 : 0);
        if (room < 0) return 0;
        const index last = room / stride(axis);
        return rounds_up && last * stride(axis) >= end_of_input + input.zeros_after.*axis ? last : last + 1;
    }

    /// Whether kiln has the same windows with this option: 0, `pad_same` or `ceil_mode`.
    [[nodiscard]] bool matches(unsigned option, bool rounds_up = false) const {
        settings tried = chosen;
        tried.given = option;
        if (option == takes::pad_same && chosen.stride != size2d{1, 1}) return false;
        return std::all_of(std::begin(both_axes), std::end(both_axes), [&](auto axis) {
            const window_axis slides = make_axis(tried, axis);
            return slides.pad == chosen.pad.*axis &&
                   window_positions(slides, size.*axis, tried) == positions(axis, rounds_up);
        });
    }

    [[noreturn]] void refuse_padding() const {
        fail("it pads {}x{} before and {}x{} after, which no option of kiln's does here", chosen.pad.height,
             chosen.pad.width, after.height, after.width);
    }
};

inline void add_option(std::vector<std::string>& options, std::string_view name, size2d size, size2d usual) {
    if (size != usual) options.push_back(template_text(name, {size_text(size)}));
}

inline std::string conv_text(std::string_view name, int channels, int inputs, const settings& chosen) {
    std::vector<std::string> options{std::to_string(channels)};
    const auto mention = [&](std::string_view option, size2d size, int usual) {
        add_option(options, option, name == "conv1d" ? size2d{size.width, size.width} : size, {usual, usual});
    };
    mention("kernel", chosen.kernel, 3);
    mention("stride", chosen.stride, 1);
    if (chosen.has(takes::pad_same)) {
        options.emplace_back("pad_same");
    } else {
        mention("pad", chosen.pad, 0);
    }
    mention("output_pad", chosen.output_pad, 0);
    mention("dilation", chosen.dilation, 1);
    if (chosen.groups > 1)
        options.push_back(chosen.groups == inputs ? "depthwise" : fmt::format("groups<{}>", chosen.groups));
    if (chosen.has(takes::no_bias)) options.emplace_back("no_bias");
    return template_text(name, options);
}

/// Conv and ConvTranspose.
inline void import_conv(node_reader& node) {
    const bool transposes = node.type() == "ConvTranspose";
    const feature_map& input = transposes ? node.map(0) : node.padded_map(0);
    const shape in = shape_of(input.dims);
    const sizes& dims = node.weights(1).dims;
    const index groups = node.integer("group", 1);
    if (std::ssize(dims) != input.rank() || groups < 1 || groups > in.channels ||
        (transposes ? dims[0] : dims[1] * groups) != in.channels)
        fail("its weight of the size {}, in {} groups, does not fit its input {}", list_text(dims), groups,
             list_text(input.dims));
    const sizes kernel{dims.begin() + 2, dims.end()};
    if (node.list("kernel_shape", kernel) != kernel) fail("its kernel_shape is not its weight's");
    const auto channels = static_cast<int>(count_of({transposes ? dims[1] * groups : dims[0]}, "its output"));

    const sliding slides{node, input, kernel};
    settings chosen = slides.chosen;
    chosen.groups = static_cast<int>(groups);
    if (transposes) {
        chosen.output_pad = per_axis(node.list("output_padding"), input, "output_padding", 0);
        for (const auto axis : both_axes) chosen.output_pad.*axis += chosen.pad.*axis - slides.after.*axis;
        if (!at_least(chosen.output_pad, 0)) slides.refuse_padding();
    } else if (!slides.matches(0)) {
        if (!slides.matches(takes::pad_same)) slides.refuse_padding();
        chosen.given = takes::pad_same;
    }

    step made{.tensors = {node.weights(1)}};
    if (node.has_input(2)) {
        made.tensors.push_back(node.weights(2));
        if (made.tensors[1].dims != sizes{channels}) fail("its bias is not one number for each channel");
    } else {
        chosen.given |= takes::no_bias;
    }
    const bool is_signal = input.rank() == 3;
    made.facts = checked_layer(in, [&](graph_builder& graph) {
        if (transposes) return add_conv_transpose(graph, channels, chosen);
        if (is_signal) return add_conv1d(graph, channels, chosen);
        add_conv(graph, "conv", channels, chosen, 4);
    });
    made.type = conv_text(made.facts.label, channels, in.channels, chosen);
    node.give(node.add(made, input));
}

/// kiln divides by the taps on the input and its padding. ONNX may leave the node's own padding out.
inline void require_equal_divisors(const sliding& slides, bool counts_pads, shape out) {
    for (const auto axis : both_axes) {
        const int pad = slides.chosen.pad.*axis;
        const index windows = size2d{out.height, out.width}.*axis;
        const index overhang = ((windows - 1) * slides.stride(axis)) + slides.reach(axis) - pad - slides.size.*axis;
        const index counted_after = (counts_pads ? slides.after : slides.input.zeros_after).*axis;
        if (!counts_pads && (pad != slides.input.zeros_before.*axis || counted_after < std::min<index>(pad, overhang)))
            fail("it has count_include_pad = 0, and kiln's avg_pool counts the padding");
        if (std::min(counted_after, overhang) != std::min<index>(pad, overhang)) slides.refuse_padding();
    }
}

/// MaxPool and AveragePool.
inline void import_pool(node_reader& node) {
    const bool averages = node.type() == "AveragePool";
    const feature_map& input = node.padded_map(0);
    const sliding slides{node, input, node.list("kernel_shape")};
    const bool rounds_up = node.integer("ceil_mode", 0) != 0;
    const bool counts_pads = node.integer("count_include_pad", 0) != 0;
    node.ignore({"storage_order"});  // of the indices
    settings chosen = slides.chosen;
    if (chosen.dilation != size2d{1, 1}) fail("it has dilations, which kiln's pools lack");
    const std::string& before = node.state.steps[input.step].type;
    if (!averages && !input.padded_by.empty() && before != "relu" && before != "relu6")
        fail("a zero from {} could be its maximum, and kiln never chooses padding", input.padded_by);

    // Kept even where it changes nothing, for the sake of `with_input`.
    const unsigned preferred = rounds_up ? takes::ceil_mode : 0;
    chosen.given = slides.matches(preferred, rounds_up) ? preferred : preferred ^ takes::ceil_mode;
    if (!slides.matches(chosen.given, rounds_up)) slides.refuse_padding();
    chosen.given |= takes::stride;
    step made;
    made.facts = checked_layer(shape_of(input.dims), [&](graph_builder& graph) {
        add_pool(graph, averages ? operation::avg_pool : operation::max_pool, averages ? "avg_pool" : "max_pool",
                 chosen);
    });
    if (averages) require_equal_divisors(slides, counts_pads, made.facts.out);
    if (chosen.kernel == size2d{1, 1} && chosen.stride == size2d{1, 1}) return node.give(input);

    std::vector<std::string> options{std::to_string(chosen.kernel.height)};
    if (chosen.kernel.width != chosen.kernel.height) options.push_back(fmt::format("width<{}>", chosen.kernel.width));
    add_option(options, "stride", chosen.stride, chosen.kernel);
    add_option(options, "pad", chosen.pad, {0, 0});
    if (chosen.has(takes::ceil_mode)) options.emplace_back("ceil_mode");
    made.type = template_text(made.facts.label, options);
    node.give(node.add(made, input));
}

inline void import_pad(node_reader& node) {
    feature_map padded = node.map(0);
    const std::string mode = node.text("mode", "constant");
    if (mode != "constant") fail("its mode is {}, and kiln pads only with zeros", quote(mode));
    if (node.number_or_input("value", 2, 0) != 0) fail("its value is not 0, and kiln pads only with zeros");
    if (node.has_input(3)) fail("its input of axes is not supported");
    const sizes pads = node.list_or_input("pads", 1);
    const index rank = padded.rank();
    if (std::ssize(pads) != 2 * rank) fail("it has {} pads for {} axes", pads.size(), rank);
    if (pads[0] != 0 || pads[1] != 0 || pads[rank] != 0 || pads[rank + 1] != 0)
        fail("it pads the batch or the channels");
    padded.zeros_before = per_axis({pads.begin() + 2, pads.begin() + rank}, padded, "pads", 0);
    padded.zeros_after = per_axis({pads.begin() + rank + 2, pads.end()}, padded, "pads", 0);
    if (padded.zeros_before != size2d{0, 0} || padded.zeros_after != size2d{0, 0}) padded.padded_by = node.title();
    node.give(padded);
}

}  // namespace kiln::detail::from_onnx
