#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kiln/io/onnx/structure.hpp>
#include <kiln/io/onnx/translate.hpp>

/// Writes a network's header. Text from the ONNX file gets there only through `quote`, into a comment.
namespace kiln::detail::from_onnx {

inline constexpr std::size_t line_width = 116;  // leaves room for closing brackets
inline constexpr index longest_repeated_run = 32;

/// Such as an activation or a pool, which a reader takes as the end of the convolution before it.
inline bool is_follower(const part& one) { return one.layer != nullptr && !one.layer->is_convolution(); }

struct repetition {
    index length = 1;
    index rounds = 1;

    bool operator==(const repetition&) const = default;
};

/// The repetition at the start that saves the most.
inline repetition repetition_in(std::span<const part> parts) {
    repetition best;
    for (index length = 1; length <= longest_repeated_run; ++length) {
        index rounds = 1;
        while ((rounds + 1) * length <= std::ssize(parts) &&
               std::equal(parts.begin(), parts.begin() + length, parts.begin() + (rounds * length)))
            ++rounds;
        if ((rounds - 1) * length > (best.rounds - 1) * best.length) best = {length, rounds};
    }
    return best;
}

/// Writes runs that follow themselves with `repeat`, which leaves every name as it was.
inline part with_repeats(part whole) {
    const bool is_sequence = whole.type == "seq" || whole.type == "network" || whole.type == "repeat";
    const std::vector<part> all = std::exchange(whole.children, {});
    for (std::span rest{all}; !rest.empty();) {
        repetition run = is_sequence ? repetition_in(rest) : repetition{};
        // Rather repeat<2, conv, relu> than repeat<2, relu, conv>, where both fit.
        if (run.length > 1 && is_follower(rest[0]) && repetition_in(rest.subspan(1)) == run) run = {};
        part next = rest[0];
        if (run.rounds > 1) {
            next = {"repeat", {{std::to_string(run.rounds)}}};
            next.children.insert(next.children.end(), rest.begin(), rest.begin() + run.length);
        }
        whole.children.push_back(with_repeats(std::move(next)));
        rest = rest.subspan(run.length * run.rounds);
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
        const bool follows =
            line_is_open && is_follower(child) && text.size() - text.rfind('\n') + more.size() <= line_width;
        text += (follows ? " " : "\n" + std::string(indent + 4, ' ')) + more + ",";
        line_is_open = !has_branches && !more.contains('\n');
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
