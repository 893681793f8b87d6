#pragma once

#include <algorithm>
#include <vector>

#include <kiln/core/aligned_floats.hpp>
#include <kiln/cpu/simd.hpp>
#include <kiln/plan/batchnorm.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Two running sums for each channel. Kernels add to vectors of floats; every few hundred pixels those are moved into
/// doubles, so that the error does not grow with the map or the batch.
///
/// For batch statistics the vectors hold sums of d = v - pivot and of d^2, where the pivot is the first v.
class channel_sums {
  public:
    using total = detail::two_sums;

    channel_sums() = default;
    channel_sums(int channels, const detail::target& cpu)
        : vectors_(2 * cpu.pixel_floats(channels)),
          pivots_(channels),
          totals_(static_cast<std::size_t>(channels)),
          has_sample_lanes_(cpu.has_sample_lanes()) {}

    /// [vector of a pixel][2][lane]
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
        const float* pivot = pivots();
        for (index c = 0; total& channel : totals_) {
            const auto sum = [&](index which) -> double {
                if (!has_sample_lanes_) return vectors()[(((c / lanes * 2) + which) * lanes) + (c % lanes)];
                return sum_of_lanes(hn::IfThenElseZero(live, load(vectors() + (((c * 2) + which) * lanes))));
            };
            channel.add_around(pivot[c], count, sum(0), sum(1));
            ++c;
        }
        vectors_.clear();
        pivots_.clear();
        pixels_ = 0;
    }

  private:
    static constexpr index most_pixels = 512;

    detail::aligned_floats vectors_;
    detail::aligned_floats pivots_;
    std::vector<total> totals_;
    bool has_sample_lanes_ = true;
    index pixels_ = 0;
};

}  // namespace kiln::cpu::inline KILN_ISA
