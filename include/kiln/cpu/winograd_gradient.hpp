#pragma once

#include <algorithm>

#include <kiln/cpu/direct_gradient.hpp>
#include <kiln/cpu/winograd_transform.hpp>
#include <kiln/plan/methods.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The weight gradient of `winograd`: at each point that of a 1x1 convolution, from B' x B and A g A'; then G' sum G.
template <detail::winograd_form Form>
class winograd_gradient final : public weight_gradient {
  public:
    /// `reduce` is the kernel of the plan's products.
    [[gnu::cold]] winograd_gradient(const detail::convolution_plan& plan, reduction_function reduce)
        : weight_gradient(plan.conv, plan.cpu),
          batch_(std::clamp<index>(index{plan.conv.in.channels} * plan.conv.out.channels / (index{64} * lanes), 8, 32) *
                 plan.cpu.vector_channels()),
          input_plane_(detail::in_odd_lines(batch_ * sums_shape().input_pitch)),
          output_plane_(detail::in_odd_lines(batch_ * sums_shape().output_pitch())),
          products_({{plan.conv.in.channels, 1, static_cast<int>(batch_)},
                     {plan.conv.out.channels, 1, static_cast<int>(batch_)},
                     {}},
                    plan.cpu, reduce),
          sum_plane_(detail::in_odd_lines(products_.sum_count())),
          blank_(std::max(sums_shape().input_pitch, sums_shape().output_pitch())) {}

    [[nodiscard]] index scratch_count() const override {
        return (points * (input_plane_ + output_plane_ + sum_plane_)) + products_.scratch_count();
    }

    void add(const weight_gradient_job& job) const override {
        float* inputs = job.scratch;
        float* gradients = inputs + (points * input_plane_);
        float* point_sums = gradients + (points * output_plane_);
        float* rest = point_sums + (points * sum_plane_);
        const padded_map x{job.input, conv().in, sums_shape().input_pitch, blank_.data()};
        const padded_map g{job.gradient, conv().out, sums_shape().output_pitch(), blank_.data()};
        const tile_grid<Form.size> grid{conv().out};
        const detail::range tiles = job.share.of(grid.count(job.blocks));
        if (tiles.size() == 0) return;
        const index batch = detail::even_piece(tiles.size(), batch_);
        for (index first = tiles.first; first < tiles.last; first += batch) {
            const index count = std::min(batch, tiles.last - first);
            for (index i = 0; i < count; ++i) {
                const tile_corner at = grid[first + i];
                transform_square<matrices::input>(
                    x, {at.block, at.row - conv().window.rows.pad, at.column - conv().window.columns.pad},
                    inputs + (i * x.pitch), input_plane_);
                transform_square<transposed<matrices::output>>(g, at, gradients + (i * g.pitch), output_plane_);
            }
            for (int point = 0; point < points; ++point) {
                if (first == tiles.first) std::fill_n(point_sums + (point * sum_plane_), sum_plane_, 0.0F);
                products_.add_box({inputs + (point * input_plane_),
                                   gradients + (point * output_plane_),
                                   1,
                                   {},
                                   point_sums + (point * sum_plane_),
                                   rest},
                                  {0, 1}, {0, count});
            }
        }
        const index length = products_.sum_count() - lanes;
        const index plane = sum_plane_;
        float* sums = job.sums;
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

    index batch_;  // tiles at a time
    index input_plane_;
    index output_plane_;
    direct_gradient products_;  // a tile is a pixel
    index sum_plane_;
    detail::aligned_floats blank_;
};

}  // namespace kiln::cpu::inline KILN_ISA
