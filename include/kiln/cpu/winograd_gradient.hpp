#pragma once

#include <algorithm>

#include <kiln/cpu/weight_gradient.hpp>
#include <kiln/cpu/winograd_transform.hpp>
#include <kiln/plan/methods.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The weight gradient of `winograd`: at each point that of a 1x1 convolution, from B' x B and A g A'; then G' sum G.
template <detail::winograd_form Form>
class winograd_gradient final : public weight_gradient {
  public:
    /// `reduce` is the kernel of the plan's products.
    [[gnu::cold]] winograd_gradient(const detail::convolution_plan& plan, reduction_function reduce)
        : weight_gradient(plan.conv, nullptr),
          conv_(plan.conv),
          batch_(std::clamp<index>(detail::index{plan.conv.in.channels} * plan.conv.out.channels / (index{64} * lanes),
                                   8, 32)),
          input_plane_((batch_ * plan.conv.in.channels * lanes) + detail::floats_per_line),
          output_plane_((batch_ * plan.conv.out.channels * lanes) + detail::floats_per_line),
          products_({{conv_.in.channels}, {conv_.out.channels}, {}}, reduce),
          sum_plane_(detail::round_up(products_.sum_count(), 2 * detail::floats_per_line) + detail::floats_per_line),
          blank_(index{std::max(conv_.in.channels, conv_.out.channels)} * lanes) {}

    [[nodiscard]] index scratch_count() const override {
        return (points * (input_plane_ + output_plane_ + sum_plane_)) + products_.scratch_count();
    }

    void add(const float* input, const float* gradient, int blocks, float* sums, float* scratch) const override {
        float* inputs = scratch;
        float* gradients = inputs + (points * input_plane_);
        float* point_sums = gradients + (points * output_plane_);
        float* rest = point_sums + (points * sum_plane_);
        const padded_map x{input, conv_.in, index{conv_.in.channels} * lanes, blank_.data()};
        const padded_map g{gradient, conv_.out, index{conv_.out.channels} * lanes, blank_.data()};
        const tile_grid<Form.size> grid{conv_.out};
        const index tiles = grid.count(blocks);
        const index batch = detail::even_piece(tiles, batch_);
        for (index first = 0; first < tiles; first += batch) {
            const index count = std::min(batch, tiles - first);
            for (index i = 0; i < count; ++i) {
                const tile_corner at = grid[first + i];
                transform_square<matrices::input>(
                    x, {at.block, at.row - conv_.window.rows.pad, at.column - conv_.window.columns.pad},
                    inputs + (i * x.pitch), input_plane_);
                transform_square<transposed<matrices::output>>(g, at, gradients + (i * g.pitch), output_plane_);
            }
            for (int point = 0; point < points; ++point) {
                if (first == 0) std::fill_n(point_sums + (point * sum_plane_), sum_plane_, 0.0F);
                // Each tile is a block of one pixel.
                products_.add(inputs + (point * input_plane_), gradients + (point * output_plane_),
                              static_cast<int>(count), point_sums + (point * sum_plane_), rest);
            }
        }
        const index length = products_.sum_count() - lanes;
        const index plane = sum_plane_;
        transform<transposed<matrices::weights>>(
            {0, detail::divide_up<index>(length, lanes)},
            [=](int row, int column, index v)
                KILN_INLINE_LAMBDA { return load(point_sums + (((row * side) + column) * plane) + (v * lanes)); },
            [=](int row, index v, const vec(&taps)[kernel]) KILN_INLINE_LAMBDA {
                KILN_UNROLL
                for (int column = 0; column < kernel; ++column) {
                    float* to = sums + (((row * kernel) + column) * length) + (v * lanes);
                    store_first(load(to) + taps[column], length - (v * lanes), to);
                }
            });
    }

  private:
    using matrices = detail::matrices_of<Form>;
    static constexpr int side = Form.side();
    static constexpr int kernel = Form.kernel;
    static constexpr int points = Form.points();

    detail::convolution conv_;
    index batch_;  // tiles at a time
    index input_plane_;
    index output_plane_;
    weight_gradient products_;
    index sum_plane_;
    detail::aligned_floats blank_;
};

}  // namespace kiln::cpu::inline KILN_ISA
