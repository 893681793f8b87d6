#pragma once

#include <algorithm>
#include <span>

#include <kiln/cpu/transpose.hpp>
#include <kiln/plan/reduction.hpp>

namespace kiln::cpu::inline KILN_ISA {

struct weight_gradient_job {
    const float* input;
    const float* gradient;  // of the output
    int blocks;
    detail::share share;  // of the output's pixels
    float* sums;          // this thread's own, as `reduction_shape` lays them out
    float* scratch;
};

/// The weight gradient of a convolution in the direct form, by some method. Each thread adds to sums of its own.
class weight_gradient {
  public:
    weight_gradient(const detail::convolution& conv, const detail::target& cpu)
        : conv_(conv), shape_(detail::plan_reduction(conv, cpu)) {}
    weight_gradient(const weight_gradient&) = delete;
    weight_gradient& operator=(const weight_gradient&) = delete;
    virtual ~weight_gradient() = default;

    /// Floats of one thread's sums, and of the scratch that `add` needs.
    [[nodiscard]] index sum_count() const {
        return (conv_.window.taps() * shape_.group_inputs() * shape_.pitch()) + lanes;
    }
    [[nodiscard]] virtual index scratch_count() const = 0;
    virtual void add(const weight_gradient_job& job) const = 0;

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
                std::min<index>(lanes, is_padded ? shape_.group_outputs() - in_group : shape_.outputs - column);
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
                    check.add(hn::IfThenElseZero(first_lanes(static_cast<int>(channels)), total));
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

  protected:
    [[nodiscard]] const detail::convolution& conv() const { return conv_; }
    [[nodiscard]] const detail::reduction_shape& sums_shape() const { return shape_; }

  private:
    detail::convolution conv_;
    detail::reduction_shape shape_;
};

}  // namespace kiln::cpu::inline KILN_ISA
