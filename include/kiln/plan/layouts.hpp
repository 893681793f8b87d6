#pragma once

#include <algorithm>

#include <kiln/plan/convolution.hpp>

/// What a whole network puts in the lanes.
namespace kiln::detail {

/// A small network's narrow layers and tiny maps would leave lanes and tiles of channels empty.
constexpr bool suits_sample_lanes(const graph_view& graph, const target& cpu) {
    index largest = graph.input.size();
    for (const node& layer : graph) largest = std::max(largest, layer.out.size());
    return cpu.lanes > 1 && graph.total(&node::parameter_count) <= 200'000 && largest <= 20'000;
}

/// With channels in the lanes, a weight gradient needs each group's outputs to start on a vector.
constexpr bool can_train_in_channel_lanes(const graph_view& graph, const target& cpu) {
    bool can = true;
    for (const node& layer : graph) {
        const convolution conv = convolution_of(layer).direct();
        const bool is_depthwise = conv.in.channels == conv.groups && conv.out.channels == conv.groups;
        can = can && (conv.groups == 1 || is_depthwise || conv.out.channels / conv.groups % cpu.lanes == 0);
    }
    return can;
}

/// Channels, if they fill the lanes well: a batch then costs what its samples do, however few they are.
constexpr layout training_layout(const graph_view& graph, const target& cpu) {
    // A single vector of channels is bound by its loads, and takes nearly as long as two.
    const auto slowdown = [&](int channels) {
        return 1.0 * std::max(round_up(channels, cpu.lanes), 2 * cpu.lanes) / channels;
    };
    double useful = 0;
    double spent = 0;
    for (const node& layer : graph) {
        const auto work = static_cast<double>(layer.multiply_adds());
        const bool goes_back = layer.input > 0;
        useful += work * (goes_back ? 3 : 2);
        spent += work * ((2 * slowdown(layer.out.channels)) + (goes_back ? slowdown(layer.in.channels) : 0));
    }
    const bool fills_lanes = cpu.lanes > 1 && useful > 0.75 * spent && can_train_in_channel_lanes(graph, cpu);
    return fills_lanes && !suits_sample_lanes(graph, cpu) ? layout::channel_lanes : layout::sample_lanes;
}

}  // namespace kiln::detail
