#pragma once

#include <vector>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/gather_kernel.hpp>
#include <kiln/cpu/taps.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// A convolution, direct or transposed, ready to run: its packed weights, and the walk that feeds its kernel strips.
class gather {
  public:
    gather() = default;
    [[gnu::cold]] explicit gather(const detail::convolution& conv)
        : conv_(conv),
          shape_(detail::plan_gather(conv, this_target)),
          rows_(detail::find_taps(conv.window.rows, conv.transposed, conv.in.height, conv.out.height)),
          columns_(detail::find_taps(conv.window.columns, conv.transposed, conv.in.width, conv.out.width)),
          weights_(shape_.packed_weights()) {
        for (const int row : detail::tap_of_slots(conv.window.rows, conv.transposed))
            for (const int column : detail::tap_of_slots(conv.window.columns, conv.transposed))
                taps_.push_back((row * shape_.kernel_width) + column);
    }

    /// Packs a share of the model's weights. If there are `factors`, each output channel is multiplied by its own.
    void pack(const float* weights, const float* factors, detail::share share) {
        const auto taps = static_cast<index>(taps_.size());
        const index depth = shape_.group_inputs();
        const index group_outputs = shape_.outputs / shape_.groups;
        const index input_pitch = conv_.transposed ? group_outputs * taps : taps;
        const detail::range tiles = share.of(shape_.tiles());
        for (index number = tiles.first; number < tiles.last; ++number) {
            const index in_run = number % shape_.run_tiles() * shape_.tile;
            tile_source from{};
            for (int c = 0; c < shape_.tile; ++c) {
                // A ragged tile repeats the last channel; its results are never used.
                const index channel = (number / shape_.run_tiles() * shape_.run_outputs()) +
                                      std::min<index>(in_run + c, shape_.run_outputs() - 1);
                const index in_group = channel % group_outputs;
                from.channels[c] =
                    weights + (((channel - in_group) * depth + (in_group * (conv_.transposed ? 1 : depth))) * taps);
                from.factors[c] = factors == nullptr ? 1 : factors[channel];
            }
            pack_tile<widest_tile>(from, input_pitch, weights_.data() + (number * shape_.tile_weights()));
        }
    }

    void run(gather_function kernel, const float* input, int blocks, const step_arguments& arguments) const {
        strip pixels;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as it is used
        pixels.row_pitch = index{detail::tap_spacing(conv_.window.rows, conv_.transposed)} * conv_.in.width *
                           conv_.in.channels * lanes;
        for (const detail::tap_run& down : rows_.runs) {
            for (const detail::tap_run& across : columns_.runs) {
                const index first_slot = (index{down.first_slot} * shape_.kernel_width) + across.first_slot;
                pixels.weights = weights_.data() + (first_slot * shape_.group_inputs() * shape_.tile);
                pixels.tap_rows = down.taps;
                pixels.tap_columns = across.taps;
                run_region(kernel, input, blocks, down, across, pixels, arguments);
            }
        }
    }

  private:
    static constexpr int widest_tile = this_target.accumulators() / detail::tile_pixels;

    struct tile_source {
        const float* channels[widest_tile];
        float factors[widest_tile];
    };

    template <int Width>
    void pack_tile(const tile_source from, index input_pitch, float* to) const {
        if constexpr (Width > 1) {
            if (shape_.tile < Width) return pack_tile<Width - 1>(from, input_pitch, to);
        }
        const index end = shape_.group_inputs() * input_pitch;
        for (const int tap : taps_) {
            KILN_ROLLED
            for (index at = tap; at < end; at += input_pitch, to += Width) {
                float values[Width];
                KILN_UNROLL
                for (int c = 0; c < Width; ++c) values[c] = from.channels[c][at];
                KILN_UNROLL
                for (int c = 0; c < Width; ++c) to[c] = values[c] * from.factors[c];
            }
        }
    }

    void run_region(gather_function kernel, const float* input, int blocks, const detail::tap_run& down,
                    const detail::tap_run& across, strip& pixels, const step_arguments& arguments) const {
        const shape in = conv_.in;
        const shape out = conv_.out;
        const index input_step = index{columns_.input_step} * in.channels * lanes;
        const index output_step = index{columns_.output_step} * out.channels * lanes;
        const int columns = across.outputs;
        int size = 0;
        for (index block = 0; block < blocks; ++block) {
            for (index row = 0; row < down.outputs; ++row) {
                const index in_row =
                    (block * in.height) + down.first_input + (down.taps > 0 ? row * rows_.input_step : 0);
                const index out_row = (block * out.height) + down.first_output + (row * rows_.output_step);
                index from = ((in_row * in.width) + across.first_input) * in.channels * lanes;
                index to = ((out_row * out.width) + across.first_output) * out.channels * lanes;
                for (int column = 0; column < columns;
                     ++column, from += across.taps > 0 ? input_step : 0, to += output_step) {
                    pixels.inputs[size] = input + from;
                    pixels.outputs[size] = to;
                    if (++size < strip::capacity) continue;
                    pixels.size = std::exchange(size, 0);
                    kernel(pixels, arguments);
                }
            }
        }
        pixels.size = size;
        if (size > 0) kernel(pixels, arguments);
    }

    detail::convolution conv_;
    detail::gather_shape shape_;
    detail::axis_taps rows_;
    detail::axis_taps columns_;
    std::vector<int> taps_;  // of each slot
    detail::aligned_floats weights_;
};

}  // namespace kiln::cpu::inline KILN_ISA
