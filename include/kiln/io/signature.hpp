#pragma once

#include <string>
#include <string_view>

#include <kiln/core/error.hpp>
#include <kiln/core/text.hpp>
#include <kiln/net/graph.hpp>

/// What tensor sizes cannot tell of a network: its layers' order, strides, padding and eps. Weight files carry it as
/// text, so its form is part of their format.
namespace kiln::detail {

/// One line for each layer. It leaves out the input's size, and what acts only in training: dropout, and momentum.
[[gnu::cold]] inline std::string signature_of(const graph_view& graph) {
    // How many lines back a value was made, or the same for the network's input.
    const auto lines_back = [&](int value, int from) {
        while (value > 0 && graph[value - 1].op == operation::dropout) value = graph[value - 1].input;
        int lines = 1;
        for (int i = value; i < from; ++i) lines += graph[i].op == operation::dropout ? 0 : 1;
        return lines;
    };
    std::string text;
    for (int i = 0; i < graph.size; ++i) {
        const node& layer = graph[i];
        if (layer.op == operation::dropout) continue;
        const auto [rows, columns] = layer.window;
        const auto mention = [&](const char* option, int height, int width, int usual) {
            if (height != usual || width != usual) text += fmt::format(" {}={}x{}", option, height, width);
        };
        text += layer.label;
        mention("kernel", rows.kernel, columns.kernel, 1);
        mention("stride", rows.stride, columns.stride, 1);
        mention("pad", rows.pad, columns.pad, 0);
        if (layer.pads_more_after) text += " more_after";
        mention("dilation", rows.dilation, columns.dilation, 1);
        if (layer.op == operation::adaptive_avg_pool || layer.op == operation::adaptive_max_pool)
            mention("output", layer.out.height, layer.out.width, 1);
        if (layer.setting != 0)
            text += fmt::format(" {}={:.6g}", layer.op == operation::batchnorm ? "eps" : "setting", layer.setting);
        if (lines_back(layer.input, i) != 1) text += fmt::format(" from=-{}", lines_back(layer.input, i));
        if (layer.second != no_value) text += fmt::format(" with=-{}", lines_back(layer.second, i));
        text += '\n';
    }
    return text;
}

[[gnu::cold]] inline void require_signature(const graph_view& graph, std::string_view stored, const std::string& file) {
    const std::string expected = signature_of(graph);
    if (stored == expected) return;
    const line_difference line{stored, expected};
    fail(R"({} was saved from another network: after {} equal layers it has "{:.200}", where this one has "{}")", file,
         line.equal_lines, line.first, line.second);
}

}  // namespace kiln::detail
