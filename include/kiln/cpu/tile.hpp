#pragma once

#include <kiln/cpu/simd.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Sums that stay in registers. Convolutions and both of their gradients are loops around `add_products`.
template <int Streamed, int Held>
struct tile {
    vec sums[Streamed][Held];

    HWY_INLINE tile() {
        KILN_UNROLL
        for (int s = 0; s < Streamed; ++s) KILN_UNROLL
        for (int h = 0; h < Held; ++h) sums[s][h] = zeros();
    }

    /// sums[s][h] += held[h] * from[s * Pitch]: one float for all lanes if `Broadcast`, else a vector.
    template <index Pitch, bool Broadcast>
    HWY_INLINE void add_products(const vec (&held)[Held], const float* from) {
        KILN_UNROLL
        for (int s = 0; s < Streamed; ++s) {
            const vec factor = Broadcast ? splat(from[s * Pitch]) : load(from + (s * Pitch));
            KILN_UNROLL
            for (int h = 0; h < Held; ++h) sums[s][h] = hn::MulAdd(held[h], factor, sums[s][h]);
        }
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
