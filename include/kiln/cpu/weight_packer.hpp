#pragma once

#include <algorithm>
#include <vector>

#include <kiln/cpu/simd.hpp>
#include <kiln/cpu/taps.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Copies weights from PyTorch's layout into a gathering kernel's, one tile at a time.
class weight_packer {
  public:
    [[gnu::cold]] weight_packer(const detail::convolution& conv, const detail::target& cpu)
        : shape_(detail::plan_gather(conv, cpu)), transposed_(conv.transposed) {
        for (const int row : detail::tap_of_slots(conv.window.rows, conv.transposed))
            for (const int column : detail::tap_of_slots(conv.window.columns, conv.transposed))
                taps_.push_back((row * shape_.kernel_width) + column);
    }

    /// If there are `factors`, each output channel is multiplied by its own. What no weight fills is left as it is.
    void pack(const float* weights, const float* factors, int number, float* to) const {
        const auto taps = static_cast<index>(taps_.size());
        const index inputs = shape_.group_inputs();
        const index input_pitch = transposed_ ? shape_.group_outputs() * taps : taps;
        const int first = shape_.first_vector(number) * shape_.cpu.vector_channels();
        const int count = std::min(shape_.vectors_in(number) * shape_.cpu.vector_channels(), shape_.outputs - first);
        const int together = shape_.depth == inputs ? quad : 1;
        for (int c = 0; c < count;) {
            const int width = c + together <= count ? together : 1;
            source from{};
            for (int i = 0; i < width; ++i) {
                const index channel = first + c + i;
                const index in_group = channel % shape_.group_outputs();
                from.channels[i] =
                    weights + ((((channel - in_group) * inputs) + (in_group * (transposed_ ? 1 : inputs))) * taps);
                from.factors[i] = factors == nullptr ? 1 : factors[channel];
            }
            // Where a tile spans groups, a channel's inputs start further down.
            const index skipped = shape_.depth == inputs
                                      ? 0
                                      : ((first + c) / shape_.group_outputs() * inputs) - shape_.first_input(number);
            float* column = to + (skipped * shape_.tile_channels()) + c;
            width == quad ? copy<quad>(from, input_pitch, column) : copy<1>(from, input_pitch, column);
            c += width;
        }
    }

  private:
    static constexpr int quad = 4;

    struct source {
        const float* channels[quad];
        float factors[quad];
    };

    template <int Width>
    void copy(const source from, index input_pitch, float* column) const {
        const index end = shape_.group_inputs() * input_pitch;
        const index pitch = shape_.tile_channels();
        for (const int tap : taps_) {
            float* to = std::exchange(column, column + (shape_.depth * pitch));
            KILN_ROLLED
            for (index at = tap; at < end; at += input_pitch, to += pitch) {
                float values[Width];
                KILN_UNROLL
                for (int c = 0; c < Width; ++c) values[c] = from.channels[c][at];
                KILN_UNROLL
                for (int c = 0; c < Width; ++c) to[c] = values[c] * from.factors[c];
            }
        }
    }

    detail::gather_shape shape_;
    bool transposed_;
    std::vector<int> taps_;  // of each slot
};

}  // namespace kiln::cpu::inline KILN_ISA
