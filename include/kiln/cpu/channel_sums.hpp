#pragma once

#include <algorithm>
#include <vector>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/simd.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Two running sums for each channel. Kernels add to vectors of floats; every few hundred pixels those are moved into
/// doubles, so that the error does not grow with the map or the batch.
///
/// For batch statistics the vectors hold sums of d = v - pivot and of d^2, where the pivot is the first v. In floats,
/// the sums of v and v^2 would cancel when the mean is large.
class channel_sums {
  public:
    struct total {
        double first = 0;
        double second = 0;
    };

    channel_sums() = default;
    explicit channel_sums(int channels)
        : vectors_(index{2} * channels * lanes), pivots_(channels), totals_(static_cast<std::size_t>(channels)) {}

    /// [channel][2][lane]
    [[nodiscard]] float* vectors() { return vectors_.data(); }
    [[nodiscard]] float* pivots() { return pivots_.data(); }
    [[nodiscard]] bool is_fresh() const { return pixels_ == 0; }
    [[nodiscard]] const total& operator[](int channel) const { return totals_[static_cast<std::size_t>(channel)]; }

    void reset() { std::fill(totals_.begin(), totals_.end(), total{}); }

    /// Says that this many more pixels were added to each channel.
    void count(index pixels, int live_lanes) {
        pixels_ += pixels;
        if (pixels_ >= most_pixels) flush(live_lanes);
    }

    [[gnu::noinline]] void flush(int live_lanes) {
        if (pixels_ == 0) return;
        const lane_mask live = first_lanes(live_lanes);
        const auto count = static_cast<double>(pixels_ * live_lanes);
        float* sums = vectors();
        float* pivot = pivots();
        for (total& channel : totals_) {
            const double first = sum_of_lanes(hn::IfThenElseZero(live, load(sums)));
            const double second = sum_of_lanes(hn::IfThenElseZero(live, load(sums + lanes)));
            channel.first += first + (count * *pivot);
            channel.second += second + (((2 * first) + (count * *pivot)) * *pivot);
            store(zeros(), sums);
            store(zeros(), sums + lanes);
            sums += index{2} * lanes;
            *pivot++ = 0;
        }
        pixels_ = 0;
    }

  private:
    static constexpr index most_pixels = 512;

    detail::aligned_floats vectors_;
    detail::aligned_floats pivots_;
    std::vector<total> totals_;
    index pixels_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
