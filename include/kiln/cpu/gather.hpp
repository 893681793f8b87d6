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
    explicit gather(const detail::convolution& conv)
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
        const index width = shape_.tile;
        const detail::range tiles = share.of(shape_.tiles());
        for (index number = tiles.first; number < tiles.last; ++number) {
            const index in_run = number % shape_.run_tiles() * width;
            const index first = (number / shape_.run_tiles() * shape_.run_outputs()) + in_run;
            for (index c = 0; c < std::min(width, shape_.run_outputs() - in_run); ++c) {
                const index group = (first + c) / group_outputs;
                const index in_group = (first + c) % group_outputs;
                const float* from = weights + (group * group_outputs * depth * taps) + (in_group * (conv_.transposed ? 1 : depth) * taps);
                const float factor = factors == nullptr ? 1 : factors[first + c];
                float* to = weights_.data() + (number * shape_.tile_weights()) + c;
                for (const int tap : taps_)
                    for (index input = 0; input < depth; ++input, to += width) *to = from[(input * input_pitch) + tap] * factor;
            }
        }
    }

    void run(gather_function kernel, const float* input, int blocks, const step_arguments& arguments) const {
        strip pixels;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled as it is used
        pixels.row_pitch = index{detail::tap_spacing(conv_.window.rows, conv_.transposed)} * conv_.in.width * conv_.in.channels * lanes;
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
                const index in_row = (block * in.height) + down.first_input + (down.taps > 0 ? row * rows_.input_step : 0);
                const index out_row = (block * out.height) + down.first_output + (row * rows_.output_step);
                index from = ((in_row * in.width) + across.first_input) * in.channels * lanes;
                index to = ((out_row * out.width) + across.first_output) * out.channels * lanes;
                for (int column = 0; column < columns; ++column, from += across.taps > 0 ? input_step : 0, to += output_step) {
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
