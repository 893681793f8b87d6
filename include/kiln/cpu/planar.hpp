#pragma once

#include <algorithm>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/convolver.hpp>
#include <kiln/cpu/planar_kernel.hpp>
#include <kiln/plan/methods.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A convolution or pool from a planar map to a planar map. It walks the output in boxes, and copies each one's inputs
/// for its kernel.
class planar final : public convolver {
  public:
    [[gnu::cold]] planar(const detail::convolution_plan& plan, planar_function kernel, split_function split)
        : conv_(plan.conv), plan_(plan.planar), kernel_(kernel), split_(split), weights_(plan.packed_weights()) {
        const float infinity = detail::float_infinity();
        if (plan_.picks()) padding_ = plan_.op == detail::operation::max_pool ? -infinity : infinity;
    }

    void pack(const float* weights, const float* factors, detail::share share, float* /*scratch*/) override {
        const index depth = plan_.depth();
        const detail::range channels = share.of(conv_.out.channels);
        for (index i = channels.first * depth; i < channels.last * depth; ++i)
            weights_.data()[i] = plan_.op == detail::operation::conv
                                     ? weights[i] * (factors == nullptr ? 1 : factors[i / depth])
                                     : 1 / static_cast<float>(depth);
    }

    void run(const convolution_job& job) const override {
        // Strips of boxes, top to bottom, are counted as [block][group][column]. Threads share their rows of tiles.
        const shape out = conv_.out;
        const index across = ((out.width - plan_.tile_columns()) / plan_.box_columns) + 1;
        const index down = out.height / plan_.tile_rows;
        const index box_tiles = plan_.box_rows / plan_.tile_rows;
        const detail::range own = job.share.of(index{job.blocks} * conv_.groups * across * down);
        for (index first = own.first; first < own.last;) {
            const index strip = first / down;
            const index top = first % down;
            const index tiles = std::min({box_tiles, down - top, own.last - first});
            const index left = strip % across * plan_.box_columns;
            run_box(job, strip / across,
                    {top * plan_.tile_rows, top + tiles == down ? out.height : (top + tiles) * plan_.tile_rows},
                    {left, strip % across == across - 1 ? out.width : left + plan_.box_columns});
            first += tiles;
        }
    }

  private:
    /// `group` counts those of all blocks.
    void run_box(const convolution_job& job, index group, detail::range rows, detail::range columns) const {
        const index first_input = group % conv_.groups * plan_.group_inputs();
        const bool has_phases = conv_.window.columns.stride > 1;
        float* unsplit = job.scratch + (plan_.group_inputs() * plan_.channel_pitch());
        for (index c = 0; c < plan_.group_inputs(); ++c) {
            float* to = job.scratch + (c * plan_.channel_pitch());
            copy_channel(job.input + (((group * plan_.group_inputs()) + c) * conv_.in.pixels()),
                         job.scaling.of(first_input + c), rows, columns, has_phases ? unsplit : to);
            if (has_phases)
                split_(unsplit, plan_.input_rows(rows.size()), plan_.input_columns(columns.size()), plan_.phase_pitch(),
                       to);
        }
        const auto [down, across] = conv_.window;
        const index next_row = rows.last < conv_.out.height ? plan_.input_rows(rows.last) - down.pad
                                                            : index{plan_.group_inputs()} * conv_.in.height;
        const index upcoming = (group * plan_.group_inputs() * conv_.in.pixels()) + (next_row * conv_.in.width) +
                               (columns.first * across.stride);
        kernel_({job.scratch, weights_.data(), reinterpret_cast<std::uintptr_t>(job.input) + (upcoming * sizeof(float)),
                 group % conv_.groups * plan_.group_outputs(),
                 (group / conv_.groups * conv_.out.size()) + (rows.first * conv_.out.width) + columns.first,
                 rows.size(), columns.size()},
                job.arguments);
    }

    /// The padded inputs of these outputs.
    void copy_channel(const float* plane, channel_scaling scaling, detail::range rows, detail::range columns,
                      float* to) const {
        const shape in = conv_.in;
        const auto [down, across] = conv_.window;
        const index left = (columns.first * across.stride) - across.pad;
        const index length = plan_.input_columns(columns.size()) * across.stride;
        const index first = std::clamp<index>(-left, 0, length);
        const index last = std::clamp<index>(in.width - left, first, length);
        const index top = (rows.first * down.stride) - down.pad;
        const index bottom = top + plan_.input_rows(rows.size());
        const index pitch = plan_.row_pitch();
        const vec padding = splat(padding_);
        KILN_ROLLED
        for (index y = top; y < bottom; ++y, to += pitch) {
            const bool is_inside = y >= 0 && y < in.height && last > first;
            KILN_ROLLED
            for (index x = 0; x < first; x += lanes) store(padding, to + x);
            const index after = is_inside ? last / lanes * lanes : 0;
            KILN_ROLLED
            for (index x = after; x < length; x += lanes) store(padding, to + x);
            if (is_inside) scaling.copy(plane + (y * in.width) + left + first, last - first, to + first);
        }
    }

    detail::convolution conv_;
    detail::planar_plan plan_;
    planar_function kernel_;
    split_function split_;
    detail::aligned_floats weights_;
    float padding_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
