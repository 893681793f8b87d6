#pragma once

#include <algorithm>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/convolver.hpp>
#include <kiln/cpu/transpose.hpp>
#include <kiln/plan/methods.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Applies the steps to some of a pixel's vectors, whose sums are at `sums`.
template <int Channels, class Epilogue>
void finish_vectors(const float* sums, detail::range vectors, index output, const step_arguments& arguments) {
    const Epilogue steps{arguments.steps};
    KILN_ROLLED
    for (index v = vectors.first; v < vectors.last; ++v, sums += lanes) {
        vec value[1] = {load(sums)};
        steps.forwards(value, site<1, Channels, detail::layout::channel_lanes>{{output}, v, false, lanes});
    }
}

using finish_vectors_function = void (*)(const float*, detail::range, index, const step_arguments&);

/// A dense layer with channels in the lanes. Reading the weights is what takes the time, so each input's weights lie
/// in long rows, and the rows of inputs that are zero, as many are after a ReLU, are not read.
class dense final : public convolver {
  public:
    [[gnu::cold]] dense(const detail::convolution_plan& plan, finish_vectors_function finish)
        : inputs_(plan.conv.in.channels),
          outputs_(plan.conv.out.channels),
          width_(plan.dense_width()),
          finish_(finish),
          weights_(plan.packed_weights()) {}

    void pack(const float* weights, const float* factors, detail::share share, float* /*scratch*/) override {
        const detail::range vectors = share.of(detail::divide_up<index>(outputs_, lanes));
        for (index first = vectors.first * lanes; first < vectors.last * lanes; first += lanes) {
            const float* rows[lanes];
            float scales[lanes];
            for (int lane = 0; lane < lanes; ++lane) {
                const index output = std::min(first + lane, outputs_ - 1);
                rows[lane] = weights + (output * inputs_);
                scales[lane] = factors == nullptr ? 1 : factors[output];
            }
            float* to = weights_.data() + (first / width_ * inputs_ * width_) + (first % width_);
            for_each_column(rows, {0, inputs_},
                            [&](index input, vec column) { store(column * load(scales), to + (input * width_)); });
        }
    }

    void run(const convolution_job& job) const override {
        const auto output_vectors = detail::divide_up<index>(outputs_, lanes);
        const detail::range panels = job.share.of(detail::divide_up(outputs_, width_));
        for (index panel = panels.first; panel < panels.last; ++panel) {
            std::fill_n(job.scratch, job.blocks * width_, 0.0F);
            add_panel(weights_.data() + (panel * inputs_ * width_), job);
            const detail::range vectors{panel * width_ / lanes, std::min((panel + 1) * width_ / lanes, output_vectors)};
            for (index image = 0; image < job.blocks; ++image)
                finish_(job.scratch + (image * width_), vectors, image * output_vectors * lanes, job.arguments);
        }
    }

  private:
    static constexpr int together = 8;  // rows that are added at once

    void add_panel(const float* weights, const convolution_job& job) const {
        const auto pitch = detail::round_up<index>(inputs_, lanes);
        const index width = width_;
        for (index next = 0; next < inputs_;) {
            index used[together];
            int count = 0;
            KILN_ROLLED
            for (; next < inputs_; ++next) {
                if (count == together) break;
                bool is_used = detail::size_as_bits(job.input[next]) != 0;
                KILN_ROLLED
                for (index image = 1; image < job.blocks; ++image)
                    is_used |= detail::size_as_bits(job.input[(image * pitch) + next]) != 0;
                used[count] = next;
                count += static_cast<int>(is_used);
            }
            for (index image = 0; image < job.blocks && count > 0; ++image) {
                const float* rows[together];
                vec factors[together];
                KILN_UNROLL
                for (int i = 0; i < together; ++i) {
                    rows[i] = weights + (used[i < count ? i : 0] * width);
                    factors[i] = splat(i < count ? job.input[(image * pitch) + used[i]] : 0);
                }
                float* sums = job.scratch + (image * width);
                KILN_ROLLED
                for (index at = 0; at < width; at += lanes) {
                    vec halves[2] = {load(sums + at), zeros()};
                    KILN_UNROLL
                    for (int i = 0; i < together; ++i)
                        halves[i % 2] = hn::MulAdd(load(rows[i] + at), factors[i], halves[i % 2]);
                    store(halves[0] + halves[1], sums + at);
                }
            }
        }
    }

    index inputs_;
    index outputs_;
    index width_;
    finish_vectors_function finish_;
    detail::aligned_floats weights_;  // [panel][input][output of the panel]
};

}  // namespace kiln::cpu::inline KILN_ISA
