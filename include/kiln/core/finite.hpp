#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <kiln/core/arithmetic.hpp>

/// NaN and infinity, as bits: -ffast-math would turn std::isfinite into `true`, and their constants into anything.
namespace kiln::detail {

inline constexpr std::int32_t size_bits = 0x7fff'ffff;
inline constexpr std::int32_t infinity_bits = 0x7f80'0000;
/// A gradient must be below 2^60, so that neither its square nor its product with the rate overflows.
inline constexpr std::int32_t gradient_limit_bits = std::bit_cast<std::int32_t>(0x1p60F);

/// Under -ffast-math, hides from the compiler where the bits came from, or what they are.
constexpr std::int32_t opaque(std::int32_t bits) {
#if __FINITE_MATH_ONLY__ && !defined(__CUDA_ARCH__)
    if (!std::is_constant_evaluated()) asm("" : "+r"(bits));
#endif
    return bits;
}

constexpr float float_infinity() { return std::bit_cast<float>(opaque(infinity_bits)); }
constexpr float float_nan() { return std::bit_cast<float>(opaque(0x7fc0'0000)); }

/// The bits of |value|. NaN's are the highest.
constexpr std::int32_t size_as_bits(float value) { return opaque(std::bit_cast<std::int32_t>(value)) & size_bits; }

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
