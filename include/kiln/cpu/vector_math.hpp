#pragma once

#include <kiln/cpu/simd.hpp>
// Highway's math needs highway.h first.
#include <hwy/contrib/math/math-inl.h>

namespace kiln::cpu::inline KILN_ISA {

/// Evaluates formulas on vectors. Highway's functions hold on a stated range; these hold everywhere, and keep NaN.
struct vector_math {
    static HWY_INLINE vec splat(float value) { return cpu::splat(value); }
    static HWY_INLINE vec select(lane_mask holds, vec yes, vec no) { return hn::IfThenElse(holds, yes, no); }
    static HWY_INLINE vec zero_where(lane_mask holds, vec value) { return hn::IfThenZeroElse(holds, value); }
    static HWY_INLINE vec multiply_add(vec a, vec b, vec c) { return hn::MulAdd(a, b, c); }
    static HWY_INLINE vec abs(vec x) { return hn::Abs(x); }
    static HWY_INLINE vec sqrt(vec x) { return hn::Sqrt(x); }
    static HWY_INLINE vec keeping_nan(vec x, vec result) { return select(is_nan(x), x, result); }

    static HWY_INLINE vec exp(vec x) {
        const vec limit = splat(104);  // beyond it on either side, the result is 0 or infinity
        return keeping_nan(x, hn::Exp(floats, hn::Max(hn::Min(x, limit), hn::Neg(limit))));
    }

    static HWY_INLINE vec log(vec x) {
        const vec infinity = splat(detail::float_infinity());
        const vec outside = select(x == zeros(), hn::Neg(infinity), splat(detail::float_nan()));
        return select(x > zeros(), select(x < infinity, hn::Log(floats, x), x), outside);
    }

    static HWY_INLINE vec tanh(vec x) { return keeping_nan(x, hn::Tanh(floats, x)); }

    /// Below 0.5 the Taylor series; above, Abramowitz and Stegun's formula 7.1.26, whose error is 1.5e-7.
    static HWY_INLINE vec erf(vec x) {
        const vec size = hn::Abs(x);
        const vec squared = x * x;
        const vec series = x * splat(1.1283791671F) *
                           polynomial(squared, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216, -1.0F / 1320);
        const vec t = splat(1) / hn::MulAdd(size, splat(0.3275911F), splat(1));
        const vec tail = t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
        return select(size < splat(0.5F), series, hn::CopySign(splat(1) - (tail * exp(hn::Neg(squared))), x));
    }

  private:
    /// first + x * (second + x * ...)
    template <class... Floats>
    static HWY_INLINE vec polynomial([[maybe_unused]] vec x, float first, Floats... rest) {
        if constexpr (sizeof...(rest) == 0) {
            return splat(first);
        } else {
            return hn::MulAdd(polynomial(x, rest...), x, splat(first));
        }
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
