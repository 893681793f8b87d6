#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <kiln/core/arithmetic.hpp>

/// Checks for NaN and infinity. They compare bits: -ffast-math would turn std::isfinite into `true`.
namespace kiln::detail {

inline constexpr std::int32_t size_bits = 0x7fff'ffff;
inline constexpr std::int32_t infinity_bits = 0x7f80'0000;
/// A gradient must be below 2^60, so that neither its square nor its product with the rate overflows.
inline constexpr std::int32_t gradient_limit_bits = std::bit_cast<std::int32_t>(0x1p60F);

/// The bits of |value|, which NaN's exceed.
constexpr std::int32_t size_as_bits(float value) {
    auto bits = std::bit_cast<std::int32_t>(value);  // NOLINT(misc-const-correctness)
#if __FINITE_MATH_ONLY__ && !defined(__CUDA_ARCH__)
    if (!std::is_constant_evaluated()) asm("" : "+r"(bits));  // or Clang would see through it
#endif
    return bits & size_bits;
}

constexpr bool is_below(float value, std::int32_t limit_bits) { return size_as_bits(value) < limit_bits; }
constexpr bool is_finite(float value) { return is_below(value, infinity_bits); }
/// As a float.
constexpr bool is_finite(double value) { return is_finite(static_cast<float>(value)); }
constexpr bool is_nan(double value) { return size_as_bits(static_cast<float>(value)) > infinity_bits; }
constexpr bool is_within(double value, double least, double most) {
    return !is_nan(value) && value >= least && value <= most;
}

inline bool all_below(const float* values, index count, std::int32_t limit_bits) {
    int bad = 0;  // no early exit, so that the loop is vectorised
    for (index i = 0; i < count; ++i) {
        std::int32_t bits = 0;
        std::memcpy(&bits, values + i, sizeof bits);
        bad |= static_cast<int>((bits & size_bits) >= limit_bits);
    }
    return bad == 0;
}
inline bool all_finite(const float* values, index count) { return all_below(values, count, infinity_bits); }

}  // namespace kiln::detail
