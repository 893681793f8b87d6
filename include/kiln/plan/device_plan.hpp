#pragma once

#include <bit>
#include <cstdint>

#include <kiln/plan/device_tiles.hpp>
#include <kiln/plan/dropout.hpp>
#include <kiln/plan/memory.hpp>
#include <kiln/plan/steps.hpp>
#include <kiln/plan/winograd.hpp>

/// What a GPU adds to a plan: each convolution's method, and where everything lies.
namespace kiln::detail {

enum class device_method : std::uint8_t {
    generated,  // kiln's own loop, with the steps fused
    winograd,   // kiln's transforms, with the steps fused, around cuBLAS's products
    dense,      // cuBLAS, then the steps
    cudnn,      // cuDNN, then the steps
};

/// cuDNN pads both ends alike.
constexpr bool has_even_padding(const convolution& direct) {
    const auto fits = [](const window_axis& axis, int inputs, int outputs) {
        const index room = inputs + (index{2} * axis.pad) - axis.reach();
        return room >= 0 && (room / axis.stride) + 1 == outputs;
    };
    return fits(direct.window.rows, direct.in.height, direct.out.height) &&
           fits(direct.window.columns, direct.in.width, direct.out.width);
}

inline constexpr winograd_form device_winograd{4, 3};

constexpr shape winograd_tiles(const shape& out) {
    return {1, divide_up(out.height, device_winograd.size), divide_up(out.width, device_winograd.size)};
}

constexpr device_method method_for(const convolution& conv, bool is_weight_gradient, const device_target& gpu) {
    if (gpu.is_resident() || !has_even_padding(conv.direct())) return device_method::generated;
    const bool is_padded = conv.window.rows.pad + conv.window.columns.pad > 0;
    if (conv.in.pixels() * conv.out.pixels() == 1 && conv.window.taps() * conv.groups == 1 && !is_padded)
        return device_method::dense;
    if (gpu.has_channels_last) return device_method::cudnn;
    const packed_weights weights = packing_of(conv);
    const bool fills_tiles = 2 * conv.out.pixels() >= 16 * winograd_tiles(conv.out).pixels();
    if (is_plain_square(conv, device_winograd.kernel) && fills_tiles && std::min(weights.inputs, weights.outputs) >= 32)
        return device_method::winograd;
    const bool is_narrow =
        is_weight_gradient ? weights.inputs * weights.outputs <= 256 : std::min(weights.inputs, weights.outputs) <= 8;
    return is_narrow ? device_method::generated : device_method::cudnn;
}

/// Winograd's weight gradient is a product over all tiles of the batch. It is cut into this many, to fill the GPU.
constexpr int winograd_gradient_rows(const convolution& conv) {
    return static_cast<int>(std::clamp<index>(index{256} * 1024 / conv.in.channels / conv.out.channels, 1, 32));
}

/// A batchnorm's table on a GPU also has what its scale is made from.
inline constexpr int weight_row = norm_rows;
inline constexpr int eps_row = weight_row + 1;

/// Sums are doubles. The loss comes first, then a place that only validation uses, for its right answers, then each
/// layer's `two_sums`.
inline constexpr int loss_sum = 0;
inline constexpr int score_sum = 1;

/// Offsets into the arrays of `device_sizes`; -1 where a layer has none.
struct layer_places {
    int table = -1;
    int value_sums = -1;
    int gradient_sums = -1;
    weight_copies copies{};
    int transformed = -1;  // Winograd's weights, among the packed
    int partial = -1;      // its weights' gradient, in rows that are still to be added
    int rows = 0;          // 0 for one from each block
    bool has_gradient_channels_last = false;
};

/// In floats, but for the sums.
struct device_sizes {
    int tables = 0;  // the first two rows are the input's means and scales
    int sums = 2;
    int packed = 0;
    int partials = 0;
    index kept = 0;  // these two for each group of samples
    index scratch = 0;
    index largest_map = 0;
};

/// The operands of a kernel. Maps are offsets for each group; a mask's `steps[0]` holds the bits of its `dropout_rule`.
struct places {
    struct of_step {
        int numbers = 0;  // its map or table
        int sums = 0;
    };

    int source = 0;
    int second = 0;
    int target = 0;
    int weights = 0;  // packed, or their partial gradient
    int node = 0;
    of_step steps[max_steps]{};
};

/// The steps [first, last) of a pass. What a main loop cannot do is left to a second sweep over what it stored.
struct pass_part {
    int pass = 0;
    int first = 0;
    int last = 0;
    bool is_main = true;
};

template <int Nodes, int Buffers>
struct device_plan {
    graph_view graph;
    plan_view plan;
    device_target gpu;
    device_sizes sizes{};
    // Not `{}`: if its last element is the first to be written, GCC 12 zeroes that one in the next plan of this size.
    layer_places layers[Nodes];
    placement buffers[Buffers]{};  // scratch comes after what is kept

    constexpr device_plan(const graph_view& layer_graph, const plan_view& passes, const device_target& target,
                          bool trains)
        : graph(layer_graph), plan(passes), gpu(target) {
        place_buffers();
        sizes.tables = static_cast<int>(2 * norm_pitch(graph.input.channels));
        for (int i = 0; i < graph.size; ++i) place_tables(i, trains);
        for (int p = 0; p < plan.pass_count; ++p)
            if (plan.passes[p].multiplies()) place_weights(p);
    }

    [[nodiscard]] constexpr device_method method(int number) const {
        const pass& each = plan.passes[number];
        return method_for(convolution_in(graph, each), each.loop == loop_kind::weight_gradient, gpu);
    }

    /// -1 if there is none.
    [[nodiscard]] constexpr int first_step(int number, step_kind kind) const {
        const step_list& steps = plan.passes[number].steps;
        for (int i = 0; i < steps.size; ++i)
            if (steps[i].kind == kind) return i;
        return -1;
    }

    /// Whether a pass only adds its result to a map, which a library can do by itself.
    [[nodiscard]] constexpr bool accumulates(int number) const {
        return plan.passes[number].loop == loop_kind::input_gradient && first_step(number, step_kind::add) == 0;
    }

    [[nodiscard]] constexpr pass_part main_part(int number) const {
        const pass& each = plan.passes[number];
        const int stored = first_step(number, step_kind::store) + 1;
        if (!each.multiplies()) return {number, 0, each.steps.size};
        if (method(number) == device_method::dense || method(number) == device_method::cudnn)
            return {number, 0, stored == 1 || accumulates(number) ? stored : 0};
        // A convolution's thread has many channels, and so adds up less cheaply than one that keeps to one.
        return {number, 0, first_step(number, step_kind::measure) >= 0 ? stored : each.steps.size};
    }
    /// It is empty if the main loop does all.
    [[nodiscard]] constexpr pass_part second_part(int number) const {
        return {number, main_part(number).last, plan.passes[number].steps.size, false};
    }

    [[nodiscard]] constexpr places places_of(const pass_part& part) const {
        const pass& each = plan.passes[part.pass];
        places at{offset_of(each.source), offset_of(each.second), offset_of(each.target), 0, each.node};
        if (each.loop == loop_kind::weight_gradient) {
            at.weights = layers[each.node].partial;
            if (graph[each.node].op == operation::conv_transpose) std::swap(at.source, at.second);
        } else if (each.multiplies()) {
            at.target = offset_of(each.steps[first_step(part.pass, step_kind::store)].buffer);
            at.weights = method(part.pass) == device_method::winograd
                             ? layers[each.node].transformed
                             : layers[each.node].copies.gathering[convolution_in(graph, each).transposed ? 1 : 0];
            if (each.loop == loop_kind::input_gradient) at.source = at.second;
            if (!part.is_main) at.source = at.target;
        } else if (each.loop == loop_kind::draw_mask) {
            at.steps[0] = std::bit_cast<places::of_step>(dropout_of(graph[each.node]));
        } else if (each.is_meeting()) {
            const layer_places& own = layers[each.node];
            at = {own.value_sums, own.gradient_sums, own.table};
        }
        for (int i = part.first; i < part.last; ++i) at.steps[i - part.first] = place_step(each.steps[i]);
        return at;
    }

  private:
    [[nodiscard]] constexpr int offset_of(int buffer) const {
        return buffer < 0 ? 0 : static_cast<int>(buffers[buffer].offset);
    }

    [[nodiscard]] constexpr places::of_step place_step(const step& part) const {
        if (part.buffer >= 0) return {offset_of(part.buffer)};
        const layer_places& own = layers[part.node];
        return {own.table, part.kind == step_kind::measure ? own.value_sums : own.gradient_sums};
    }

    /// Loads of four floats need them aligned, and the libraries are fastest on whole lines.
    [[nodiscard]] constexpr int aligned(index floats) const {
        return static_cast<int>(round_up<index>(floats, gpu.is_resident() ? 4 : 64));
    }
    constexpr int take(int& end, index count) const { return std::exchange(end, end + aligned(count)); }

    constexpr void place_buffers() {
        shape padded[Buffers]{};
        for (int i = 0; i < plan.buffer_count; ++i) {
            padded[i].width = aligned(map_on(gpu, plan.buffers[i]).group_pitch);
            sizes.largest_map = std::max(sizes.largest_map, padded[i].size());
        }
        const memory_plan memory = plan_memory(graph, {plan.passes, plan.pass_count, padded, plan.buffer_count}, {});
        sizes.kept = memory.kept;
        for (const segment& each : memory.segments) sizes.scratch = std::max(sizes.scratch, each.scratch);
        for (int i = 0; i < plan.buffer_count; ++i) {
            buffers[i] = memory.buffers[static_cast<std::size_t>(i)];
            if (!buffers[i].is_kept()) buffers[i].offset += memory.kept;
        }
    }

    constexpr void place_tables(int i, bool trains) {
        const node& layer = graph[i];
        const index pitch = norm_pitch(layer.out.channels);
        if (layer.is_convolution()) layers[i].table = take(sizes.tables, pitch);
        if (trains && layer.bias) layers[i].gradient_sums = take(sizes.sums, index{2} * layer.out.channels);
        if (layer.op != operation::batchnorm) return;
        layers[i].table = take(sizes.tables, (trains ? eps_row + 1 : int{gradient_mean_row}) * pitch);
        if (trains) layers[i].value_sums = take(sizes.sums, index{2} * layer.out.channels);
    }

    constexpr void place_weights(int number) {
        const pass& each = plan.passes[number];
        const convolution conv = convolution_in(graph, each);
        const device_method how = method(number);
        const index count = graph[each.node].weight_count();
        const bool is_channels_last = how == device_method::cudnn && gpu.has_channels_last;
        layer_places& own = layers[each.node];
        own.copies.direct = packing_of(conv.direct());
        if (each.loop == loop_kind::weight_gradient) {
            own.rows = how == device_method::winograd ? winograd_gradient_rows(conv) : 1;
            if (how == device_method::generated) own.rows = gpu.is_resident() ? 0 : tile_reduction(conv, gpu).rows;
            own.partial = take(sizes.partials, count * std::max(own.rows, 1));
            own.has_gradient_channels_last = is_channels_last;
        } else if (how == device_method::generated) {
            own.copies.gathering[conv.transposed ? 1 : 0] = take(sizes.packed, packing_of(conv).size());
        } else if (how == device_method::winograd && own.transformed < 0) {
            own.transformed = take(sizes.packed, count / conv.window.taps() * device_winograd.points());
        } else if (is_channels_last && own.copies.channels_last < 0) {
            own.copies.channels_last = take(sizes.packed, count);
        }
    }
};

}  // namespace kiln::detail
