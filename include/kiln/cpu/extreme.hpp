#pragma once

#include <kiln/cpu/simd.hpp>
#include <kiln/net/node.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// The largest of some vectors, or for `min_pool` the smallest, lane by lane. NaN beats everything.
template <detail::operation Op>
class extreme {
  public:
    HWY_INLINE explicit extreme(vec first) : best_(first), has_nan_(is_nan(first)) {}

    HWY_INLINE void add(vec value) {
        best_ = Op == detail::operation::min_pool ? hn::Min(best_, value) : hn::Max(best_, value);
        has_nan_ = hn::Or(has_nan_, is_nan(value));
    }
    /// All ones is a NaN.
    [[nodiscard]] HWY_INLINE vec result() const { return hn::Or(best_, hn::VecFromMask(floats, has_nan_)); }

  private:
    vec best_;
    lane_mask has_nan_;
};

}  // namespace kiln::cpu::inline KILN_ISA
