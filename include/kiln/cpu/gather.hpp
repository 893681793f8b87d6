#pragma once

#include <algorithm>
#include <utility>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/convolver.hpp>
#include <kiln/cpu/gather_kernel.hpp>
#include <kiln/cpu/weight_packer.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A convolution by its definition. It walks the output in regions that have the same taps, and feeds its kernel
/// strips.
class gather final : public convolver {
  public:
    [[gnu::cold]] gather(const detail::convolution& conv, const detail::target& cpu, bool trains,
                         gather_function kernel)
        : conv_(conv),
          shape_(detail::plan_gather(conv, cpu)),
          kernel_(kernel),
          packer_(conv, cpu),
          rows_(detail::find_taps(conv.window.rows, conv.transposed, conv.in.height, conv.out.height)),
          columns_(detail::find_taps(conv.window.columns, conv.transposed, conv.in.width, conv.out.width)),
          weights_(shape_.packed_weights()),
          output_pitch_(cpu.pixel_floats(conv.out.channels)),
          all_tiles_(shape_.tiles()),
          // Regions share a panel of weights while it is in the cache; batch statistics need all channels at once.
          panel_(trains || cpu.has_sample_lanes() || shape_.packed_weights() < conv.in.size() ? all_tiles_
                                                                                              : shape_.panel()) {}

    void pack(const float* weights, const float* factors, detail::share share, float* /*scratch*/) override {
        const detail::range tiles = share.of(all_tiles_);
        for (index number = tiles.first; number < tiles.last; ++number)
            packer_.pack(weights, factors, static_cast<int>(number),
                         weights_.data() + (number * shape_.tile_weights()));
    }

    void run(const convolution_job& job) const override {
        detail::range tiles{0, all_tiles_};
        detail::share share;
        if (job.share.parts > 1) {
            const work_split split{shape_, weights_.size(), conv_.in.size() * job.blocks, job.share};
            tiles = split.tiles;
            share = split.pixels;
        }
        strip pixels;  // filled as it is used
        pixels.input = job.input;
        pixels.row_pitch = rows_.spacing * shape_.input_pitch * conv_.in.width;
        for (index start = tiles.first; start < tiles.last; start += panel_) {
            pixels.tiles = {start, std::min(start + panel_, tiles.last)};
            for (const detail::tap_run& down : rows_.runs) {
                for (const detail::tap_run& across : columns_.runs) {
                    const index first_slot = (index{down.first_slot} * shape_.kernel_width) + across.first_slot;
                    const index size = index{job.blocks} * down.outputs * across.outputs;
                    const bool is_main = 2 * size > job.blocks * conv_.out.pixels() && pixels.tiles.last < tiles.last;
                    pixels.weights = weights_.data() + (first_slot * shape_.depth * shape_.tile_channels());
                    pixels.upcoming = is_main ? weights_.data() + (pixels.tiles.last * shape_.tile_weights()) : nullptr;
                    pixels.tap_rows = down.taps;
                    pixels.tap_columns = across.taps;
                    run_region(down, across, share.of(size), pixels, job.arguments);
                }
            }
        }
    }

  private:
    /// `wanted` counts the region's pixels as [block][row][column].
    void run_region(const detail::tap_run& down, const detail::tap_run& across, detail::range wanted, strip& pixels,
                    const step_arguments& arguments) const {
        const index input_step = columns_.input_step * shape_.input_pitch;
        const index output_step = columns_.output_step * output_pitch_;
        index column = 0;
        index row = 0;
        index block = 0;
        if (wanted.first > 0) {
            column = wanted.first % across.outputs;
            row = wanted.first / across.outputs % down.outputs;
            block = wanted.first / across.outputs / down.outputs;
        }
        int size = 0;
        for (index left = wanted.size(); left > 0;) {
            const index in_row =
                (block * conv_.in.height) + down.first_input + (down.taps > 0 ? row * rows_.input_step : 0);
            const index out_row = (block * conv_.out.height) + down.first_output + (row * rows_.output_step);
            const index step = across.taps > 0 ? input_step : 0;
            index from = (((in_row * conv_.in.width) + across.first_input) * shape_.input_pitch) + (column * step);
            index to = (((out_row * conv_.out.width) + across.first_output) * output_pitch_) + (column * output_step);
            const index count = std::min({across.outputs - column, left, index{strip::capacity - size}});
            KILN_ROLLED
            for (index i = 0; i < count; ++i, ++size, from += step, to += output_step) {
                pixels.inputs[size] = from;
                pixels.outputs[size] = to;
            }
            left -= count;
            column += count;
            if (column == across.outputs) {
                column = 0;
                if (++row == down.outputs) row = 0, ++block;
            }
            if (size < strip::capacity && left > 0) continue;
            pixels.size = std::exchange(size, 0);
            kernel_(pixels, arguments);
            pixels.upcoming = nullptr;
        }
    }

    detail::convolution conv_;
    detail::gather_shape shape_;
    gather_function kernel_;
    weight_packer packer_;
    detail::axis_taps rows_;
    detail::axis_taps columns_;
    detail::aligned_floats weights_;
    index output_pitch_;
    index all_tiles_;
    index panel_;
};

}  // namespace kiln::cpu::inline KILN_ISA
