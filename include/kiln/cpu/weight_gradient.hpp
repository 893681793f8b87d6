#pragma once

#include <algorithm>
#include <span>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/reduction_kernel.hpp>
#include <kiln/cpu/taps.hpp>
#include <kiln/cpu/transpose.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The weight gradient of a convolution in the direct form. It cuts the output into bands that stay in cache while
/// every tap passes over them.
class weight_gradient {
  public:
    [[gnu::cold]] weight_gradient(const detail::convolution& conv, reduction_function kernel)
        : conv_(conv), shape_(detail::plan_reduction(conv, this_target)), kernel_(kernel) {
        // Transposed, one tile's gradients stay in the L1 cache; else all channels of both maps do.
        constexpr index l1_floats = index{6} * 1024;
        const index inputs_per_output = index{conv.in.channels} * conv.window.rows.stride * conv.window.columns.stride;
        const index per_pixel = is_outer() ? shape_.output_tile : conv.out.channels + inputs_per_output;
        band_pixels_ = std::max<index>(l1_floats / (per_pixel * lanes), 48);
    }

    weight_gradient(const weight_gradient&) = delete;
    weight_gradient& operator=(const weight_gradient&) = delete;
    virtual ~weight_gradient() = default;

    /// Floats of one thread's sums, and of the scratch that `add` needs.
    [[nodiscard]] index sum_count() const {
        return (conv_.window.taps() * shape_.group_inputs() * shape_.pitch()) + lanes;
    }
    [[nodiscard]] virtual index scratch_count() const { return is_outer() ? band_pixels_ * shape_.pitch() * lanes : 0; }

    virtual void add(const float* input, const float* gradient, int blocks, float* sums, float* scratch) const {
        const shape out = conv_.out;
        const index columns = detail::even_piece(out.width, band_pixels_);
        const index rows = detail::even_piece(out.height, band_pixels_ / columns);
        const index together = rows < out.height ? 1 : detail::even_piece(blocks, band_pixels_ / (rows * columns));
        for (index block = 0; block < blocks; block += together)
            for (index row = 0; row < out.height; row += rows)
                for (index column = 0; column < out.width; column += columns) {
                    const band part{{block, std::min<index>(block + together, blocks)},
                                    {row, std::min<index>(row + rows, out.height)},
                                    {column, std::min<index>(column + columns, out.width)}};
                    add_band(input, gradient, part, sums, scratch);
                }
    }

    /// Adds up the threads' sums for a share of the output channels, into PyTorch's layout. Says if all are usable.
    bool collect(std::span<const float* const> sums, detail::share share, float* gradient) const {
        const index depth = shape_.group_inputs();
        const index taps = conv_.window.taps();
        const index pitch = shape_.pitch();
        const detail::range vectors = share.of(detail::divide_up<index>(pitch, lanes));
        gradient_check check;
        // A square of `lanes` weights by `lanes` output channels at a time.
        alignas(vec) float square[lanes][lanes]{};
        const float* rows[lanes];
        for (int i = 0; i < lanes; ++i) rows[i] = square[i];
        for (index column = vectors.first * lanes; column < vectors.last * lanes; column += lanes) {
            const bool is_padded = shape_.group_pitch() > shape_.group_outputs();
            const index in_group = column % shape_.group_pitch();
            const index channels =
                std::min<index>(lanes, is_padded ? shape_.group_outputs() - in_group : pitch - column);
            float* to =
                gradient + (((column / shape_.group_pitch() * shape_.group_outputs()) + in_group) * depth * taps);
            index tap = 0;
            index input = 0;
            for (index first = 0; first < depth * taps && channels > 0; first += lanes) {
                const index count = std::min<index>(lanes, (depth * taps) - first);
                KILN_ROLLED
                for (index i = 0; i < count; ++i) {
                    vec total = zeros();
                    KILN_ROLLED
                    for (const float* thread : sums) total += load(thread + (((tap * depth) + input) * pitch) + column);
                    check.add(total);
                    store(total, square[i]);
                    if (++tap == taps) tap = 0, ++input;
                }
                for_each_column(rows, {0, channels}, [&](index channel, vec weights) {
                    store_first(weights, count, to + (channel * depth * taps) + first);
                });
            }
        }
        return check.passes();
    }

  private:
    struct band {
        detail::range blocks;
        detail::range rows;
        detail::range columns;
    };

    [[nodiscard]] bool is_outer() const { return shape_.method == detail::reduction::outer; }

    /// [pixel][channel][sample] -> [output tile][pixel][sample][channel of the tile]
    void transpose(const patch::walk& from, const band& part, index tile_pitch, float* to) const {
        const int width = shape_.output_tile;
        for (index channel = 0; channel < shape_.pitch(); channel += lanes) {
            const index in_group = channel % shape_.group_pitch();
            const index first = (channel / shape_.group_pitch() * shape_.group_outputs());
            const float* channels[lanes];
            // Padding repeats the last channel. Its sums are never read.
            for (int i = 0; i < lanes; ++i)
                channels[i] =
                    from.first + ((first + std::min<index>(in_group + i, shape_.group_outputs() - 1)) * lanes);
            float* pixel = to + (channel / width * tile_pitch) + (channel % width);
            for (index block = 0; block < part.blocks.size(); ++block)
                for (index row = 0; row < part.rows.size(); ++row)
                    for (index column = 0; column < part.columns.size(); ++column, pixel += index{width} * lanes) {
                        const index start =
                            (block * from.block_pitch) + (row * from.row_pitch) + (column * shape_.outputs * lanes);
                        for_each_column(channels, {start, start + lanes}, [=](index sample, vec value) {
                            store(value, pixel + ((sample - start) * width));
                        });
                    }
        }
    }

    void add_band(const float* input, const float* gradient, const band& part, float* sums, float* scratch) const {
        const shape in = conv_.in;
        const shape out = conv_.out;
        const detail::window_axis down = conv_.window.rows;
        const detail::window_axis across = conv_.window.columns;
        const index in_step = index{in.channels} * lanes;
        index out_step = index{out.channels} * lanes;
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
            out_step = index{shape_.output_tile} * lanes;
            const index row_pitch = part.columns.size() * out_step;
            box.gradient_tile_pitch = part.blocks.size() * part.rows.size() * row_pitch;
            transpose(corner, part, box.gradient_tile_pitch, scratch);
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
                box.sums =
                    sums + (((index{tap_row} * across.kernel) + tap_column) * shape_.group_inputs() * shape_.pitch());
                kernel_(box);
            }
        }
    }

    static detail::range overlap(detail::range a, detail::range b) {
        return {std::max(a.first, b.first), std::min(a.last, b.last)};
    }

    detail::convolution conv_;
    detail::reduction_shape shape_;
    reduction_function kernel_;
    index band_pixels_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
