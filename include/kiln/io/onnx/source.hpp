#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <kiln/io/onnx/structure.hpp>
#include <kiln/io/onnx/translate.hpp>

/// Writes a network's header. Text from the ONNX file gets there only through `quote`, into a comment.
namespace kiln::detail::from_onnx {

inline constexpr std::size_t line_width = 116;  // leaves room for closing brackets
inline constexpr index longest_repeated_run = 32;

/// Writes runs that follow themselves with `repeat`, which leaves every name as it was.
inline part with_repeats(part whole) {
    for (part& child : whole.children) child = with_repeats(std::move(child));
    if (whole.type != "seq" && whole.type != "network") return whole;
    const std::vector<part> all = std::exchange(whole.children, {});
    for (auto first = all.begin(); first != all.end();) {
        index length = 1;
        index rounds = 1;
        for (index tried = 1; tried <= longest_repeated_run; ++tried) {
            index count = 1;
            while ((count + 1) * tried <= all.end() - first &&
                   std::equal(first, first + tried, first + (count * tried)))
                ++count;
            if ((count - 1) * tried > (rounds - 1) * length) std::tie(length, rounds) = std::pair{tried, count};
        }
        if (rounds == 1) {
            whole.children.push_back(*first);
        } else {
            part repeated{"repeat", {{std::to_string(rounds)}}};
            repeated.children.insert(repeated.children.end(), first, first + length);
            whole.children.push_back(std::move(repeated));
        }
        first += length * rounds;
    }
    return whole;
}

inline std::string on_one_line(const part& whole) {
    std::vector<std::string> children;
    children.reserve(whole.children.size());
    for (const part& child : whole.children) children.push_back(on_one_line(child));
    return children.empty() ? whole.type : template_text(whole.type, children);
}

/// A container that is too long has a line for each branch, or for each convolution and what follows it.
inline std::string laid_out(const part& whole, std::size_t indent) {
    std::string text = on_one_line(whole);
    if (whole.children.empty() || (indent > 0 && indent + text.size() <= line_width)) return text;
    const bool has_branches = whole.type == "residual" || whole.type == "concat";
    const bool has_heading = whole.type == "network" || whole.type == "repeat";
    text = whole.type + "<" + (has_heading ? whole.children[0].type + "," : "");
    bool line_is_open = false;
    for (std::size_t i = has_heading ? 1 : 0; i < whole.children.size(); ++i) {
        const part& child = whole.children[i];
        const std::string more = laid_out(child, indent + 4);
        const bool follows = line_is_open && child.layer != nullptr && !child.layer->is_convolution() &&
                             text.size() - text.rfind('\n') + more.size() <= line_width;
        text += (follows ? " " : "\n" + std::string(indent + 4, ' ')) + more + ",";
        line_is_open = !has_branches && more.find('\n') == std::string::npos;
    }
    text.back() = '>';
    return text;
}

/// 11'689'512
inline std::string with_separators(index number) {
    return number < 1000 ? std::to_string(number)
                         : fmt::format("{}'{:03}", with_separators(number / 1000), number % 1000);
}

/// Inside kiln's namespace, its layers hide global names such as Linux's `splice`. The suffix lets `name` be `model`.
inline std::string header_text(const std::string& name, const std::string& source, const flat_network& network,
                               std::vector<part> layers, index parameters) {
    std::vector<std::string> input;
    for (const index size : network.input_dims) input.push_back(std::to_string(size));
    layers.insert(layers.begin(), {template_text("input", input)});
    const shape out = network.steps[network.output].facts.out;
    return fmt::format(R"(// Imported from {1}, whose input is {2} and whose output is {3}.
// Load its weights with kiln::load<{0}>("{0}.safetensors").
#pragma once

#include <kiln/net.hpp>

namespace kiln::imported {{

// clang-format off
using {0}_network = {4};
// clang-format on

static_assert({0}_network::output_shape == shape{{{5}, {6}, {7}}});
static_assert({0}_network::parameter_count == {8});

}}  // namespace kiln::imported

using {0} = kiln::imported::{0}_network;
)",
                       name, quote(source), quote(network.input_name), quote(network.output_name),
                       laid_out(with_repeats({"network", std::move(layers)}), 0), out.channels, out.height, out.width,
                       with_separators(parameters));
}

}  // namespace kiln::detail::from_onnx
