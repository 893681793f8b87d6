#pragma once

#include <algorithm>

#include <kiln/plan/winograd.hpp>

/// Convolutions and pools with neighbouring pixels in the lanes, for layers too narrow to fill them with channels.
/// Their maps are planar: [channel][row][column] with no gaps, as the caller has them.
namespace kiln::detail {

/// What a planar kernel is generated from. The output is cut into boxes, and those into register tiles; the last box
/// along an axis takes what is left over. The inputs of a box are first copied, with their padding, to
/// [channel of the group][row][phase][column], where phase p has every stride-th column from p on. A tap is then one
/// unaligned load, whatever the stride.
struct planar_plan {
    target cpu;
    convolution conv;
    int tile_channels = 0;
    int tile_rows = 1;
    int tile_vectors = 1;
    index box_rows = 1;
    index box_columns = 1;
    operation op{};  // last: see `target`

    [[nodiscard]] constexpr bool picks() const { return picks_extreme(op); }
    [[nodiscard]] constexpr int group_inputs() const { return conv.in.channels / conv.groups; }
    [[nodiscard]] constexpr int group_outputs() const { return conv.out.channels / conv.groups; }
    /// The products in one output.
    [[nodiscard]] constexpr index depth() const { return group_inputs() * conv.window.taps(); }
    [[nodiscard]] constexpr index tile_columns() const { return std::min(tile_vectors * cpu.lanes, conv.out.width); }

    [[nodiscard]] constexpr index input_rows(index rows) const {
        return ((rows - 1) * conv.window.rows.stride) + conv.window.rows.reach();
    }
    /// In each phase; whole vectors.
    [[nodiscard]] constexpr index input_columns(index columns) const {
        return round_up<index>(columns + ((conv.window.columns.reach() - 1) / conv.window.columns.stride), cpu.lanes);
    }
    [[nodiscard]] constexpr index phase_pitch() const {
        return input_columns(std::min<index>(box_columns + tile_columns(), conv.out.width));
    }
    [[nodiscard]] constexpr index row_pitch() const { return phase_pitch() * conv.window.columns.stride; }
    [[nodiscard]] constexpr index channel_pitch() const {
        return row_pitch() * input_rows(std::min<index>(box_rows + tile_rows - 1, conv.out.height));
    }
    /// With room for one more channel, before it is split into phases.
    [[nodiscard]] constexpr index scratch() const { return channel_pitch() * (group_inputs() + 1); }

    /// Whether a load serves several of a tile's rows, rather than several channels. Those loops are unrolled.
    [[nodiscard]] constexpr bool shares_rows() const {
        return tile_channels == 1 && !picks() && conv.window.rows.dilation == 1 && input_rows(tile_rows) <= 32;
    }
    /// Of one channel's tiles, for each product. Fewer than 8 accumulators cannot hide a multiply-add's latency, and an
    /// unaligned load takes half as long again.
    [[nodiscard]] constexpr double cycles() const {
        const double rows =
            shares_rows()
                ? std::min<double>(tile_rows, static_cast<double>(input_rows(tile_rows)) / conv.window.rows.kernel)
                : tile_rows;
        const double busiest =
            std::max({1.0 * tile_channels * tile_rows * tile_vectors, 8.0, 1.5 * rows * tile_vectors});
        return (busiest + 0.5 + (0.2 * rows * tile_vectors)) / tile_channels * divide_up(conv.out.height, tile_rows) *
               static_cast<double>(divide_up<index>(conv.out.width, tile_columns()));
    }
};

/// A pool is planned as a depthwise convolution.
constexpr convolution sliding_of(const node& layer) {
    convolution conv = convolution_of(layer);
    if (!layer.is_convolution()) conv.groups = layer.in.channels;
    return conv;
}

constexpr planar_plan plan_planar(const node& layer, const target& cpu) {
    const convolution conv = sliding_of(layer);
    planar_plan made{.cpu = cpu, .conv = conv, .op = layer.op};
    made.tile_channels = static_cast<int>(even_piece(made.group_outputs(), cpu.accumulators() / 3));
    const int most = std::min(cpu.accumulators() / made.tile_channels, 8);
    // Of tiles that are about as fast, the widest: it writes the fewest rows at once.
    for (int vectors = 1; vectors <= std::min(most, divide_up(conv.out.width, cpu.lanes)); ++vectors) {
        planar_plan wider = made;
        wider.tile_vectors = vectors;
        wider.tile_rows = static_cast<int>(even_piece(conv.out.height, most / vectors));
        if (vectors == 1 || wider.cycles() < 1.02 * made.cycles()) made = wider;
    }
    // A box stays in the L2 cache. It is as wide as it can be, since memory is fastest in long runs.
    constexpr index cache_floats = index{32} * 1024;
    const index room = cache_floats / made.group_inputs();
    const index least_rows = std::min(conv.out.height, 4);
    const index widest = std::max({room / (made.input_rows(least_rows) * conv.window.columns.stride),
                                   2 * conv.window.columns.reach(), index{8} * cpu.lanes});
    made.box_columns = round_up(even_piece(conv.out.width, widest), made.tile_columns());
    const index rows = ((room / made.row_pitch()) - made.input_rows(1)) / conv.window.rows.stride;
    made.box_rows = round_up<index>(even_piece(conv.out.height, std::max(rows, least_rows)), made.tile_rows);
    return made;
}

/// In which layouts a value is at hand, or is wanted.
struct layouts {
    bool planar = false;
    bool lanes = false;
};

/// Compares estimates of cycles, at one multiply-add a cycle, with those of changing layouts before and after.
constexpr bool prefers_pixel_lanes(const node& layer, const target& cpu, weight_costs costs, layouts input,
                                   bool is_last) {
    const bool slides = layer.op == operation::conv || layer.op == operation::max_pool ||
                        layer.op == operation::min_pool || (layer.op == operation::avg_pool && !layer.pads_more_after);
    if (!slides || cpu.has_sample_lanes() || cpu.lanes == 1 || layer.out.width < cpu.lanes) return false;
    const convolution conv = sliding_of(layer);
    // Writing a map, and reading it again: slower where it does not stay in the cache.
    const auto traffic = [&](index floats) {
        return static_cast<double>(floats) / cpu.lanes * (floats > index{256} * 1024 ? 8 : 2);
    };
    const auto conversion = [&](const shape& size) {
        return (2.0 * static_cast<double>(size.pixels()) * cpu.pixel_vectors(size.channels)) +
               traffic(cpu.block_floats(size));
    };

    const gather_shape gather = plan_gather(conv, cpu);
    const bool is_bound_by_loads = gather.tile == 1 || gather.is_depthwise();
    const double products = 1.0 * gather.depth * static_cast<double>(conv.out.pixels() * conv.window.taps()) *
                            cpu.pixel_vectors(conv.out.channels) * (is_bound_by_loads ? 1.8 : 1.1);
    const winograd_choice winograd = choose_winograd(conv, cpu, costs);
    const bool is_tight = layer.input == 0 && conv.in.channels < cpu.lanes && conv.groups == 1;
    const double loading = is_tight ? traffic(conv.in.size()) : conversion(conv.in);
    const double unloading = 3 * conversion(conv.out);  // it writes to every plane at once
    const double by_channels = (winograd.form.size > 0 ? 1.1 * winograd.cycles : products) +
                               traffic(cpu.block_floats(conv.out)) + (is_last ? unloading : 0) +
                               (input.lanes ? 0 : loading);

    const planar_plan plan = plan_planar(layer, cpu);
    const index boxes =
        divide_up<index>(conv.out.height, plan.box_rows) * divide_up<index>(conv.out.width, plan.box_columns);
    const double copied =
        1.0 * conv.in.channels *
        static_cast<double>(boxes * plan.input_rows(std::min<index>(plan.box_rows, conv.out.height))) *
        (16 + (static_cast<double>(plan.row_pitch()) / cpu.lanes * (conv.window.columns.stride > 1 ? 3 : 2)));
    const double by_pixels = (plan.cycles() * conv.out.channels * static_cast<double>(plan.depth() + 2)) + copied +
                             traffic(conv.out.size()) + (input.planar ? 0 : conversion(conv.in)) +
                             (is_last || 2 * conv.out.channels <= cpu.lanes ? 0 : conversion(conv.out));
    return 1.2 * by_pixels < by_channels;  // its estimate is the more hopeful
}

}  // namespace kiln::detail
