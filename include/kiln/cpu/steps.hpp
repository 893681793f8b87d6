#pragma once

#include <kiln/cpu/channel_sums.hpp>
#include <kiln/cpu/vector_math.hpp>
#include <kiln/expr/derivative.hpp>
#include <kiln/expr/evaluate.hpp>
#include <kiln/plan/pass.hpp>

/// The steps that follow a main loop, applied in registers. Each works on N vectors of one channel.
namespace kiln::cpu::inline KILN_ISA {

using detail::step_kind;

/// The rows of a batchnorm's table, which is [row][channel].
///     y  = (v - mean) * scale + shift
///     dv = (g - gradient_mean - (v - mean) * gradient_slope) * scale
enum norm_row : std::uint8_t { mean_row, scale_row, shift_row, gradient_mean_row, gradient_slope_row, norm_rows };

constexpr index norm_pitch(int channels) { return detail::round_up<index>(channels, detail::floats_per_line); }

/// What a step is given at run time.
struct step_data {
    float* buffer;       // a map, or the vectors of `sums`
    const float* table;  // a bias, or a batchnorm's table
    channel_sums* sums;
};

struct step_arguments {
    step_data steps[detail::max_steps];  // only those of the pass are set
    int live_lanes = lanes;
};

/// Where N vectors are: the same vector of N pixels.
template <int N, int Channels, detail::layout Layout>
struct site {
    index offsets[N];  // of the pixels, in floats
    index vector;      // within the pixel: with samples in the lanes, the channel
    bool opens_strip;  // whether these are the channel's first pixels since the sums were last counted
    int live_lanes;

    template <class Float>
    [[nodiscard]] HWY_INLINE Float* at(Float* buffer, int i) const {
        return buffer + offsets[i] + (vector * lanes);
    }
    HWY_INLINE void put(vec value, float* buffer, int i) const { store(value, at(buffer, i)); }
    [[nodiscard]] HWY_INLINE vec per_channel(const float* table, int row = 0) const {
        table += row * norm_pitch(Channels);
        return Layout == detail::layout::sample_lanes ? splat(table[vector]) : load(table + (vector * lanes));
    }
    /// The inverse, from any one sample.
    HWY_INLINE void set_per_channel(vec value, float* table) const {
        if constexpr (Layout == detail::layout::sample_lanes) {
            table[vector] = hn::GetLane(value);
        } else {
            store(value, table + (vector * lanes));
        }
    }
    [[nodiscard]] HWY_INLINE vec zero_for_missing_samples(vec value) const {
        return Layout == detail::layout::sample_lanes ? hn::IfThenElseZero(first_lanes(live_lanes), value) : value;
    }
    [[nodiscard]] HWY_INLINE float* sums(const step_data& data) const { return data.buffer + (vector * 2 * lanes); }
};

/// Where N vectors of pixels are, in one channel of a planar map. Only inference has such maps.
template <int N, shape Map>
struct planar_site {
    index offsets[N];  // in channel 0
    index channel;

    [[nodiscard]] HWY_INLINE float* at(float* buffer, int i) const {
        return buffer + offsets[i] + (channel * Map.pixels());
    }
    HWY_INLINE void put(vec value, float* buffer, int i) const { store_unaligned(value, at(buffer, i)); }
    [[nodiscard]] HWY_INLINE vec per_channel(const float* table, int row = 0) const {
        return splat(table[(row * norm_pitch(Map.channels)) + channel]);
    }
};

/// `Activation` is the layer that has the formula, for `step_kind::activate`.
template <step_kind Kind, class Activation = void>
struct step {
    static constexpr bool keeps_sums =
        Kind == step_kind::measure || Kind == step_kind::measure_gradient || Kind == step_kind::sum_gradient;

    template <int N, class Site>
    static HWY_INLINE void forwards(vec (&v)[N], const Site& here, const step_data& data) {
        if constexpr (Kind == step_kind::add_bias) {
            const vec bias = here.per_channel(data.table);
            KILN_UNROLL
            for (vec& value : v) value += bias;
        } else if constexpr (Kind == step_kind::activate) {
            KILN_UNROLL
            for (vec& value : v)
                value = expr::evaluate<vector_math>(Activation::formula, expr::arguments<vec>{value, value});
        } else if constexpr (Kind == step_kind::normalise || Kind == step_kind::measure_gradient) {
            const vec mean = here.per_channel(data.table, mean_row);
            const vec scale = here.per_channel(data.table, scale_row);
            const vec shift = here.per_channel(data.table, shift_row);
            KILN_UNROLL
            for (vec& value : v) value = hn::MulAdd(value - mean, scale, shift);
        } else if constexpr (Kind == step_kind::add) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] += load(here.at(data.buffer, i));
        } else if constexpr (Kind == step_kind::multiply) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) v[i] *= load(here.at(data.buffer, i));
        } else if constexpr (Kind == step_kind::store) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) here.put(v[i], data.buffer, i);
        } else if constexpr (Kind == step_kind::measure) {
            if (HWY_UNLIKELY(here.opens_strip && data.sums->is_fresh()))
                here.set_per_channel(v[0], data.sums->pivots());
            const vec pivot = here.per_channel(data.table);
            vec d[N];
            KILN_UNROLL
            for (int i = 0; i < N; ++i) d[i] = v[i] - pivot;
            add_sums(d, d, here.sums(data));
        }
    }

    /// `v` is what went into this step.
    template <int N, class Site>
    static HWY_INLINE void backwards(const vec (&v)[N], vec (&g)[N], const Site& here, const step_data& data) {
        if constexpr (Kind == step_kind::activate) {
            constexpr auto carry = expr::differential(Activation::formula, expr::dx);
            KILN_UNROLL
            for (int i = 0; i < N; ++i) g[i] = expr::evaluate<vector_math>(carry, expr::arguments<vec>{v[i], g[i]});
        } else if constexpr (Kind == step_kind::normalise) {
            const vec mean = here.per_channel(data.table, mean_row);
            const vec gradient_mean = here.per_channel(data.table, gradient_mean_row);
            const vec slope = here.per_channel(data.table, gradient_slope_row);
            // Unused lanes arrive with no gradient, and must leave with none.
            const vec scale = here.zero_for_missing_samples(here.per_channel(data.table, scale_row));
            KILN_UNROLL
            for (int i = 0; i < N; ++i) g[i] = hn::NegMulAdd(v[i] - mean, slope, g[i] - gradient_mean) * scale;
        } else if constexpr (Kind == step_kind::multiply) {
            forwards(g, here, data);
        } else if constexpr (Kind == step_kind::measure_gradient) {
            const vec mean = here.per_channel(data.table, mean_row);
            vec d[N];
            KILN_UNROLL
            for (int i = 0; i < N; ++i) d[i] = v[i] - mean;
            add_sums(g, d, here.sums(data));
        } else if constexpr (Kind == step_kind::sum_gradient) {
            add_to(here.sums(data), sum_of(g));
        } else if constexpr (Kind == step_kind::store_gradient) {
            step<step_kind::store>::forwards(g, here, data);
        } else if constexpr (Kind == step_kind::add_gradient) {
            KILN_UNROLL
            for (int i = 0; i < N; ++i) add_to(here.at(data.buffer, i), g[i]);
        }
    }

  private:
    template <int N>
    static HWY_INLINE vec sum_of(const vec (&a)[N]) {
        vec sum = a[0];
        KILN_UNROLL
        for (int i = 1; i < N; ++i) sum += a[i];
        return sum;
    }

    /// sums[0] += a, sums[1] += a * b
    template <int N>
    static HWY_INLINE void add_sums(const vec (&a)[N], const vec (&b)[N], float* sums) {
        vec products = load(sums + lanes);
        KILN_UNROLL
        for (int i = 0; i < N; ++i) products = hn::MulAdd(a[i], b[i], products);
        add_to(sums, sum_of(a));
        store(products, sums + lanes);
    }
};

/// A list of steps with its own copy of their data, which no store can alias, so that it stays in registers.
template <class... Steps>
struct epilogue {
    HWY_INLINE explicit epilogue(const step_data* /*data*/) {}
    template <int N, class Site>
    HWY_INLINE void forwards(vec (& /*v*/)[N], const Site& /*here*/) const {}
    template <int N, class Site>
    HWY_INLINE void backwards(const vec (& /*v*/)[N], vec (& /*g*/)[N], const Site& /*here*/) const {}
    HWY_INLINE void end_strip(index /*pixels*/, int /*live_lanes*/) const {}
};

template <class First, class... Rest>
struct epilogue<First, Rest...> {
    step_data data;
    epilogue<Rest...> rest;

    HWY_INLINE explicit epilogue(const step_data* all) : data(*all), rest(all + 1) {}

    template <int N, class Site>
    HWY_INLINE void forwards(vec (&v)[N], const Site& here) const {
        First::forwards(v, here, data);
        rest.forwards(v, here);
    }

    /// Reverse-mode differentiation. The compiler drops the values that no gradient uses.
    template <int N, class Site>
    HWY_INLINE void backwards(const vec (&v)[N], vec (&g)[N], const Site& here) const {
        vec next[N];
        KILN_UNROLL
        for (int i = 0; i < N; ++i) next[i] = v[i];
        First::forwards(next, here, data);
        rest.backwards(next, g, here);
        First::backwards(v, g, here, data);
    }

    HWY_INLINE void end_strip(index pixels, int live_lanes) const {
        if constexpr (First::keeps_sums) data.sums->count(pixels, live_lanes);
        rest.end_strip(pixels, live_lanes);
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
