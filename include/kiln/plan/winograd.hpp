#pragma once

#include <algorithm>
#include <numbers>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/plan/convolution.hpp>

/// Winograd's F(M, K): an M x M tile of a K x K convolution from (M + K - 1)^2 products for each pair of channels, not
/// (M K)^2.
///
///     output = A' [ (G weights G') * (B' input B) ] A
namespace kiln::detail {

template <int Rows, int Columns>
struct matrix {
    static constexpr int rows = Rows;
    static constexpr int columns = Columns;
    float at[Rows][Columns];

    [[nodiscard]] constexpr matrix<Columns, Rows> transposed() const {
        matrix<Columns, Rows> turned{};
        for (int row = 0; row < Rows; ++row)
            for (int column = 0; column < Columns; ++column) turned.at[column][row] = at[row][column];
        return turned;
    }
};

/// F(size, kernel). A size of 0 stands for a direct convolution.
struct winograd_form {
    int size = 0;
    int kernel = 0;

    [[nodiscard]] constexpr int side() const { return size + kernel - 1; }
    [[nodiscard]] constexpr int points() const { return side() * side(); }
};

inline constexpr winograd_form winograd_forms[] = {{2, 3}, {4, 3}, {2, 5}};

template <int Size, int Kernel>
struct winograd_matrices;

// clang-format off
/// The points are 0, 1, -1 and infinity.
template <>
struct winograd_matrices<2, 3> {
    static constexpr matrix<4, 4> input{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}};   // B'
    static constexpr matrix<4, 3> weights{{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};    // G
    static constexpr matrix<2, 4> output{{{1, 1, 1, 0}, {0, 1, -1, 1}}};                                 // A'
};

/// The points are 0, +-sqrt(2), +-1/sqrt(2) and infinity, which have half the error of the usual 0, +-1, +-2.
template <>
struct winograd_matrices<4, 3> {
    static constexpr float a = std::numbers::sqrt2_v<float>;
    static constexpr float b = a / 2;
    static constexpr matrix<6, 6> input{{{1,  0, -2.5,    0, 1, 0},
                                         {0, -b, -0.5,    a, 1, 0},
                                         {0,  b, -0.5,   -a, 1, 0},
                                         {0, -a,   -2,    b, 1, 0},
                                         {0,  a,   -2,   -b, 1, 0},
                                         {0,  1,    0, -2.5, 0, 1}}};
    static constexpr matrix<6, 3> weights{{{        1,      0,         0},
                                           { 1.0F / 6,  a / 6,  1.0F / 3},
                                           { 1.0F / 6, -a / 6,  1.0F / 3},
                                           {-2.0F / 3, -a / 3, -1.0F / 3},
                                           {-2.0F / 3,  a / 3, -1.0F / 3},
                                           {        0,      0,         1}}};
    static constexpr matrix<4, 6> output{{{1,     1,      1,     1,      1, 0},
                                          {0,     a,     -a,     b,     -b, 0},
                                          {0,     2,      2,   0.5,    0.5, 0},
                                          {0, 2 * a, -2 * a, b / 2, -b / 2, 1}}};
};

/// The same points, and so the same transform of the input.
template <>
struct winograd_matrices<2, 5> : winograd_matrices<4, 3> {
    static constexpr matrix<6, 5> weights{{{        1,      0,         0,      0,         0},
                                           { 1.0F / 6,  a / 6,  1.0F / 3,  a / 3,  2.0F / 3},
                                           { 1.0F / 6, -a / 6,  1.0F / 3, -a / 3,  2.0F / 3},
                                           {-2.0F / 3, -a / 3, -1.0F / 3, -a / 6, -1.0F / 6},
                                           {-2.0F / 3,  a / 3, -1.0F / 3,  a / 6, -1.0F / 6},
                                           {        0,      0,         0,      0,         1}}};
    static constexpr matrix<2, 6> output{{{1, 1, 1, 1, 1, 0}, {0, a, -a, b, -b, 1}}};
};
// clang-format on

template <winograd_form Form>
using matrices_of = winograd_matrices<Form.size, Form.kernel>;

/// How a convolution is cut into tiles. At each of a tile's points, the products are a 1x1 convolution.
struct winograd_plan : winograd_form {
    index batch = 0;  // tiles that are transformed at a time
    convolution products{};
    index input_plane = 0;  // floats between two points' transformed inputs
    index output_plane = 0;

    [[nodiscard]] constexpr index scratch() const { return points() * (input_plane + output_plane); }
};

/// Cycles of one block, for each float of packed weights.
struct weight_costs {
    double packing;  // training transforms them at every step
    double reading;  // of a layer too large for the L2 cache
};

/// In training, about `lanes` samples share them. In inference, a small network stays in the L3 cache, even at four
/// times its size.
constexpr weight_costs weight_costs_of(const graph_view& graph, const target& cpu, bool trains) {
    if (trains) return {3.0 / cpu.vector_channels(), 1.0 / cpu.vector_channels()};
    return {0, graph.total(&node::weight_count) < 400'000 ? 0.3 : 1.0};
}

struct winograd_choice {
    winograd_form form;
    double cycles = 0;
};

/// What Winograd's method needs.
constexpr bool is_plain_square(const convolution& conv, int kernel) {
    const auto is_plain = [&](const window_axis& axis) {
        return axis.kernel == kernel && axis.stride == 1 && axis.dilation == 1;
    };
    return conv.groups == 1 && is_plain(conv.window.rows) && is_plain(conv.window.columns);
}

/// The pitch of a point's plane: an odd number of cache lines, so that the points do not compete for the same sets.
constexpr index in_odd_lines(index floats) { return round_up(floats, 2 * floats_per_line) + floats_per_line; }

/// Estimates each method's cycles for one block, at one multiply-add a cycle.
constexpr winograd_choice choose_winograd(const convolution& conv, const target& cpu, weight_costs costs) {
    const int kernel = conv.window.rows.kernel;
    if (!is_plain_square(conv, kernel) || conv.has_tight_input) return {};
    const double pairs = 1.0 * conv.in.channels * cpu.pixel_vectors(conv.out.channels);
    const double vectors = cpu.pixel_vectors(conv.in.channels) + cpu.pixel_vectors(conv.out.channels);
    const auto with_weights = [&](double arithmetic, double points) {
        constexpr double cached_floats = 128 * 1024;
        const double floats = points * pairs * cpu.vector_channels();
        const double reading = floats < cached_floats ? 0 : costs.reading * floats;  // half hidden
        return (costs.packing * floats) + std::max(arithmetic, reading) + (std::min(arithmetic, reading) / 2);
    };
    const auto taps = [&](const window_axis& axis, int outputs) {
        const double pad = std::max(conv.pad_before(axis), 0);
        return (1.0 * kernel * outputs) - (pad * (pad + 1));
    };
    winograd_form best;
    double least =
        0.9 * with_weights(pairs * taps(conv.window.rows, conv.out.height) * taps(conv.window.columns, conv.out.width),
                           1.0 * kernel * kernel);
    for (const winograd_form form : winograd_forms) {
        if (form.kernel != kernel) continue;
        const int size = form.size;
        const int points = form.points();
        const double tiles = 1.0 * divide_up(conv.out.height, size) * divide_up(conv.out.width, size);
        const double transform = 2 * form.side();  // for one vector at one point
        const double cost = with_weights(tiles * points * (pairs + (transform * vectors)), points);
        if (cost < least) {
            best = form;
            least = cost;
        }
    }
    return {best, least};
}

constexpr winograd_plan plan_winograd(const convolution& conv, const target& cpu, weight_costs costs, bool trains) {
    winograd_plan made{choose_winograd(conv, cpu, costs).form};
    if (made.size == 0) return made;
    const index in = cpu.pixel_floats(conv.in.channels);
    const index out = cpu.pixel_floats(conv.out.channels);
    // A batch stays in the L2 cache, unless it would then be too small to be worth reading the weights for.
    constexpr index cache_floats = index{64} * 1024;
    const index weights = index{conv.in.channels} * conv.out.channels * made.points();
    const index least_samples = weights > 8 * cache_floats ? 96 : 24;
    const index quantum = cpu.has_sample_lanes() ? 3 : 6;
    made.batch = std::max(cache_floats / (made.points() * (in + out)), least_samples / cpu.block_samples());
    made.batch = std::clamp<index>(made.batch / quantum * quantum, quantum, 96);
    if (!cpu.has_sample_lanes() && !trains)
        made.batch = std::min(
            made.batch,
            round_up(index{divide_up(conv.out.height, made.size)} * divide_up(conv.out.width, made.size), quantum));
    const int tiles = static_cast<int>(made.batch);
    made.products = {{conv.in.channels, 1, tiles}, {conv.out.channels, 1, tiles}, {}};
    made.input_plane = in_odd_lines(made.batch * in);
    made.output_plane = in_odd_lines(made.batch * out);
    return made;
}

}  // namespace kiln::detail
