#pragma once

#include <algorithm>

#include <kiln/cpu/steps.hpp>

/// The main loop that only reads a map, for steps that cannot follow a convolution directly.
namespace kiln::cpu::inline KILN_ISA {

struct map_job {
    const float* values;
    const float* gradient;  // of the steps' result; only when going backwards
    detail::range pixels;   // of all blocks
};

template <int N, int Channels, detail::layout Layout, bool Backwards, class Epilogue>
HWY_INLINE void map_pixels(const map_job& job, const Epilogue& steps, index pixel, bool opens_strip, int live_lanes) {
    constexpr int vectors = target_for(Layout).pixel_vectors(Channels);
    site<N, Channels, Layout> here{{}, 0, opens_strip, live_lanes};
    KILN_UNROLL
    for (int i = 0; i < N; ++i) here.offsets[i] = (pixel + i) * vectors * lanes;
    KILN_ROLLED
    for (; here.vector < vectors; ++here.vector) {
        vec v[N];
        KILN_UNROLL
        for (int i = 0; i < N; ++i) v[i] = load(here.at(job.values, i));
        if constexpr (Backwards) {
            vec g[N];
            KILN_UNROLL
            for (int i = 0; i < N; ++i) g[i] = load(here.at(job.gradient, i));
            steps.backwards(v, g, here);
        } else {
            steps.forwards(v, here);
        }
    }
}

template <int Channels, detail::layout Layout, bool Backwards, class Epilogue>
void map_kernel(map_job job, const step_arguments& arguments) {
    constexpr int unrolled = 4;
    constexpr index strip = 128;
    const Epilogue steps{arguments.steps};
    const int live_lanes = arguments.live_lanes;
    for (index first = job.pixels.first; first < job.pixels.last; first += strip) {
        const index last = std::min(first + strip, job.pixels.last);
        index pixel = first;
        for (; pixel + unrolled <= last; pixel += unrolled)
            map_pixels<unrolled, Channels, Layout, Backwards>(job, steps, pixel, pixel == first, live_lanes);
        KILN_ROLLED
        for (; pixel < last; ++pixel)
            map_pixels<1, Channels, Layout, Backwards>(job, steps, pixel, pixel == first, live_lanes);
        steps.end_strip(last - first, live_lanes);
    }
}

using map_function = void (*)(map_job, const step_arguments&);

}  // namespace kiln::cpu::inline KILN_ISA
