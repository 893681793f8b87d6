#pragma once

#include <kiln/cpu/simd.hpp>

/// The input's normalisation, applied by whichever pass reads the caller's images: (value - mean) * scale.
namespace kiln::cpu::inline KILN_ISA {

struct channel_scaling {
    float mean = 0;
    float scale = 1;

    /// Between any addresses.
    HWY_INLINE void copy(const float* from, index count, float* to) const {
        const vec centre = splat(mean);
        const vec factor = splat(scale);
        const index last = count - lanes;
        if (last < 0) return spread(from, count, to, 1);
        KILN_ROLLED
        for (index i = 0; i < last; i += lanes) store_unaligned((load(from + i) - centre) * factor, to + i);
        store_unaligned((load(from + last) - centre) * factor, to + last);
    }

    HWY_INLINE void spread(const float* from, index count, float* to, index pitch) const {
        const channel_scaling own = *this;
        KILN_ROLLED
        for (index i = 0; i < count; ++i) to[i * pitch] = (from[i] - own.mean) * own.scale;
    }
};

/// Without tables, it changes nothing.
struct input_scaling {
    const float* means = nullptr;  // both are padded to whole vectors
    const float* scales = nullptr;

    [[nodiscard]] channel_scaling of(index channel) const {
        return means == nullptr ? channel_scaling{} : channel_scaling{means[channel], scales[channel]};
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
