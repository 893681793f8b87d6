#pragma once

#include <algorithm>

#include <kiln/cpu/reduction_kernel.hpp>
#include <kiln/cpu/taps.hpp>
#include <kiln/cpu/weight_gradient.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A weight gradient by its definition. It cuts the output into bands that stay in cache while every tap passes over
/// them.
class direct_gradient final : public weight_gradient {
  public:
    [[gnu::cold]] direct_gradient(const detail::convolution& conv, const detail::target& cpu, reduction_function kernel)
        : weight_gradient(conv, cpu), kernel_(kernel), samples_(cpu.block_samples()) {
        // Copied, one tile's gradients stay in the L1 cache; else all channels of both maps do.
        constexpr index l1_floats = index{6} * 1024;
        const index inputs_per_output = index{conv.in.channels} * conv.window.rows.stride * conv.window.columns.stride;
        const index per_pixel = is_outer() ? sums_shape().output_tile : conv.out.channels + inputs_per_output;
        band_pixels_ = std::max<index>(l1_floats / (per_pixel * samples_), 48);
    }

    [[nodiscard]] index scratch_count() const override {
        return is_outer() ? band_pixels_ * sums_shape().pitch() * samples_ : 0;
    }

    void add(const weight_gradient_job& job) const override {
        const shape out = conv().out;
        const bool shares_rows = out.height >= job.share.parts;
        add_box(job, (shares_rows ? job.share : detail::share{}).of(out.height),
                (shares_rows ? detail::share{} : job.share).of(out.width));
    }

    /// Of these rows and columns of the output, whatever the job's share.
    void add_box(const weight_gradient_job& job, detail::range down, detail::range across) const {
        if (across.size() == 0) return;
        const index blocks = job.blocks;
        const index columns = detail::even_piece(across.size(), band_pixels_);
        const index rows = detail::even_piece(down.size(), band_pixels_ / columns);
        const index together = rows < down.size() ? 1 : detail::even_piece(blocks, band_pixels_ / (rows * columns));
        for (index block = 0; block < blocks; block += together)
            for (index row = down.first; row < down.last; row += rows)
                for (index column = across.first; column < across.last; column += columns) {
                    const band part{{block, std::min(block + together, blocks)},
                                    {row, std::min(row + rows, down.last)},
                                    {column, std::min(column + columns, across.last)}};
                    add_band(job.input, job.gradient, part, job.sums, job.scratch);
                }
    }

  private:
    struct band {
        detail::range blocks;
        detail::range rows;
        detail::range columns;
    };

    [[nodiscard]] bool is_outer() const { return sums_shape().method == detail::reduction::outer; }

    /// A band's gradients -> [output tile][pixel][sample][channel of the tile]
    void copy_band(const patch::walk& from, const band& part, index tile_pitch, float* to) const {
        const detail::reduction_shape sizes = sums_shape();
        const index width = sizes.output_tile;
        for (index channel = 0; channel < sizes.pitch(); channel += lanes) {
            const index in_group = channel % sizes.group_pitch();
            const index first = channel / sizes.group_pitch() * sizes.group_outputs();
            const float* channels[lanes];
            // Padding repeats the last channel. Its sums are never read.
            for (int i = 0; i < lanes; ++i)
                channels[i] =
                    from.first + ((first + std::min<index>(in_group + i, sizes.group_outputs() - 1)) * samples_);
            if (samples_ == 1 && in_group >= sizes.group_outputs()) channels[0] = from.first;
            float* pixel = to + (channel / width * tile_pitch) + (channel % width);
            for (index block = 0; block < part.blocks.size(); ++block)
                for (index row = 0; row < part.rows.size(); ++row)
                    for (index column = 0; column < part.columns.size(); ++column, pixel += width * samples_) {
                        const index start =
                            (block * from.block_pitch) + (row * from.row_pitch) + (column * sizes.output_pitch());
                        if (samples_ == 1) {
                            store(load(channels[0] + start), pixel);
                            continue;
                        }
                        for_each_column(channels, {start, start + lanes}, [=](index sample, vec value) {
                            store(value, pixel + ((sample - start) * width));
                        });
                    }
        }
    }

    void add_band(const float* input, const float* gradient, const band& part, float* sums, float* scratch) const {
        const shape in = conv().in;
        const shape out = conv().out;
        const detail::window_axis down = conv().window.rows;
        const detail::window_axis across = conv().window.columns;
        const index in_step = sums_shape().input_pitch;
        index out_step = sums_shape().output_pitch();
        patch::walk corner{
            gradient +
                (((((part.blocks.first * out.height) + part.rows.first) * out.width) + part.columns.first) * out_step),
            out.pixels() * out_step, out.width * out_step};
        patch box{{nullptr, in.pixels() * in_step, index{down.stride} * in.width * in_step},
                  {},
                  0,
                  static_cast<int>(part.blocks.size()),
                  0,
                  0,
                  nullptr};
        if (is_outer()) {
            out_step = sums_shape().output_tile * samples_;
            const index row_pitch = part.columns.size() * out_step;
            box.gradient_tile_pitch = part.blocks.size() * part.rows.size() * row_pitch;
            copy_band(corner, part, box.gradient_tile_pitch, scratch);
            corner = {scratch, part.rows.size() * row_pitch, row_pitch};
        }
        box.gradient = corner;
        for (int tap_row = 0; tap_row < down.kernel; ++tap_row) {
            const detail::range rows =
                overlap(part.rows, detail::outputs_with_tap(down, tap_row, in.height, out.height));
            for (int tap_column = 0; tap_column < across.kernel && rows.size() > 0; ++tap_column) {
                const detail::range columns =
                    overlap(part.columns, detail::outputs_with_tap(across, tap_column, in.width, out.width));
                if (columns.size() <= 0) continue;
                const index y = (rows.first * down.stride) - down.pad + (index{tap_row} * down.dilation);
                const index x = (columns.first * across.stride) - across.pad + (index{tap_column} * across.dilation);
                box.input.first = input + (((((part.blocks.first * in.height) + y) * in.width) + x) * in_step);
                box.gradient.first = corner.first + ((rows.first - part.rows.first) * corner.row_pitch) +
                                     ((columns.first - part.columns.first) * out_step);
                box.rows = static_cast<int>(rows.size());
                box.columns = static_cast<int>(columns.size());
                box.sums = sums + (((index{tap_row} * across.kernel) + tap_column) * sums_shape().group_inputs() *
                                   sums_shape().pitch());
                kernel_(box);
            }
        }
    }

    static detail::range overlap(detail::range a, detail::range b) {
        return {std::max(a.first, b.first), std::min(a.last, b.last)};
    }

    reduction_function kernel_;
    index samples_;  // in a block
    index band_pixels_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
