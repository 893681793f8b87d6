#pragma once

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/compiler.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/cpu/highway.hpp>
#include <kiln/cpu/start_up_check.hpp>
#include <kiln/plan/target.hpp>

/// Run-time code lives in an inline namespace of this name, so that files built with different -march do not swap
/// kernels at link time.
#define KILN_ISA HWY_NAMESPACE

#define KILN_INLINE_LAMBDA __attribute__((always_inline))

namespace kiln::cpu::inline KILN_ISA {

namespace hn = hwy::HWY_NAMESPACE;
using detail::index;

using float_tag = hn::CappedTag<float, 16>;
using vec = hn::Vec<float_tag>;
using lane_mask = hn::Mask<float_tag>;
inline constexpr float_tag floats{};

inline constexpr int lanes = static_cast<int>(hn::MaxLanes(floats));

#if HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_STATIC_TARGET <= HWY_AVX3)
inline constexpr detail::target this_target{lanes, 32};
#else
inline constexpr detail::target this_target{lanes, 16};
#endif

constexpr detail::target target_for(detail::layout layout) { return {lanes, this_target.registers, layout}; }

inline const char* instruction_set() { return hwy::TargetName(HWY_STATIC_TARGET); }

#ifdef __OPTIMIZE__
inline constexpr bool is_optimised = true;
#else
inline constexpr bool is_optimised = false;
#endif

HWY_INLINE vec zeros() { return hn::Zero(floats); }
HWY_INLINE vec splat(float value) { return hn::Set(floats, value); }
HWY_INLINE vec load(const float* from) { return hn::LoadU(floats, from); }
/// For a vector with several uses: on x86, GCC would otherwise load it again in each.
HWY_INLINE vec load_once(const float* from) {
    vec value = load(from);  // NOLINT(misc-const-correctness)
#if defined(__AVX2__) && HWY_STATIC_TARGET <= HWY_AVX2
    asm("" : "+v"(value.raw));
#endif
    return value;
}
/// To an address aligned to a vector: tuned for some processors, compilers split an unaligned store in two.
HWY_INLINE void store(vec value, float* to) { hn::Store(value, floats, to); }
HWY_INLINE void store_unaligned(vec value, float* to) { hn::StoreU(value, floats, to); }
/// The first `count` lanes, to any address.
HWY_INLINE void store_first(vec value, index count, float* to) {
    if (count >= lanes) return store_unaligned(value, to);
    alignas(vec) float all[lanes];
    store(value, all);
    KILN_ROLLED
    for (index lane = 0; lane < count; ++lane) to[lane] = all[lane];
}
/// Into the L2 cache. The address is an integer, because it may be past the end.
HWY_INLINE void prefetch(std::uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}
HWY_INLINE void add_to(float* to, vec value) { store(load(to) + value, to); }
HWY_INLINE float sum_of_lanes(vec value) { return hn::GetLane(hn::SumOfLanes(floats, value)); }
HWY_INLINE lane_mask first_lanes(int count) { return hn::FirstN(floats, static_cast<std::size_t>(count)); }

HWY_INLINE lane_mask is_nan(vec value) {
#if __FINITE_MATH_ONLY__
    constexpr hn::RebindToSigned<float_tag> integers;
    const auto sizes = hn::And(hn::BitCast(integers, value), hn::Set(integers, detail::opaque(detail::size_bits)));
    return hn::RebindMask(floats, sizes > hn::Set(integers, detail::infinity_bits));
#else
    return hn::IsNaN(value);
#endif
}

/// Watches gradients for values past their limit, NaN included.
class gradient_check {
  public:
    HWY_INLINE void add(vec values) {
        largest_ = hn::Max(
            largest_, hn::And(hn::BitCast(integers, values), hn::Set(integers, detail::opaque(detail::size_bits))));
    }
    [[nodiscard]] bool passes() const {
        return hn::AllTrue(integers, largest_ < hn::Set(integers, detail::gradient_limit_bits));
    }

  private:
    static constexpr hn::RebindToSigned<float_tag> integers{};
    hn::Vec<decltype(integers)> largest_ = hn::Zero(integers);
};

}  // namespace kiln::cpu::inline KILN_ISA
