#pragma once

#include <algorithm>
#include <cstdint>

#include <kiln/plan/pass.hpp>
#include <kiln/plan/planar.hpp>

/// Which algorithm each pass of a convolution uses.
namespace kiln::detail {

/// A network's input has few channels. If only direct convolutions read it, it is not padded to whole vectors, so
/// that a row of taps is one run of floats.
constexpr bool has_tight_input(const graph_view& graph, const target& cpu) {
    bool is_tight = !cpu.has_sample_lanes() && graph.input.channels < cpu.lanes;
    for (const node& layer : graph)
        is_tight =
            is_tight && layer.second != 0 && (layer.input != 0 || (layer.op == operation::conv && layer.groups == 1));
    return is_tight;
}

enum class method : std::uint8_t { direct, winograd, dense, planar };

struct convolution_plan {
    convolution conv;
    target cpu;
    winograd_plan winograd;
    bool trains = false;
    planar_plan planar{};

    [[nodiscard]] constexpr method chosen() const {
        if (planar.tile_channels > 0) return method::planar;
        if (winograd.size > 0) return method::winograd;
        const bool is_dense = conv.in.pixels() == 1 && conv.out.pixels() == 1 && conv.window.taps() == 1 &&
                              conv.groups == 1 && !conv.transposed;
        constexpr index least_weights = index{8} * 1024;  // more than the L1 cache holds
        const bool is_large = conv.out.channels >= 64 && conv.in.size() * conv.out.size() > least_weights;
        return is_dense && is_large && !trains && !cpu.has_sample_lanes() && !conv.has_tight_input ? method::dense
                                                                                                   : method::direct;
    }

    /// The outputs in one panel of a dense layer's weights.
    [[nodiscard]] constexpr index dense_width() const {
        return round_up<index>(even_piece(conv.out.channels, 512), cpu.lanes);
    }

    /// What the register tiles work on.
    [[nodiscard]] constexpr convolution products() const { return winograd.size > 0 ? winograd.products : conv; }

    /// Floats that each thread needs while it packs or runs.
    [[nodiscard]] constexpr index scratch() const {
        if (chosen() == method::planar) return planar.scratch();
        if (chosen() == method::dense) return max_chunk_blocks * dense_width();
        return winograd.size == 0 ? 0 : std::max(winograd.scratch(), plan_gather(conv, cpu).tile_weights() + cpu.lanes);
    }

    [[nodiscard]] constexpr index packed_weights() const {
        if (chosen() == method::planar) return index{conv.out.channels} * planar.depth();
        if (chosen() == method::dense) return round_up<index>(conv.out.channels, dense_width()) * conv.in.channels;
        return plan_gather(products(), cpu).packed_weights() * (winograd.size > 0 ? winograd.points() : 1);
    }
};

/// For a pass that multiplies.
constexpr convolution_plan plan_convolution(const graph_view& graph, const pass& each, const target& cpu, bool trains) {
    const node& layer = graph[each.node];
    if (each.has_pixel_lanes) return {sliding_of(layer), cpu, {}, false, plan_planar(layer, cpu)};
    convolution conv = convolution_in(graph, each);
    conv.has_tight_input = layer.input == 0 && has_tight_input(graph, cpu);
    return {conv, cpu, plan_winograd(conv, cpu, weight_costs_of(graph, cpu, trains), trains), trains};
}

}  // namespace kiln::detail
