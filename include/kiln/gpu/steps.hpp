#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <kiln/gpu/crew.hpp>
#include <kiln/gpu/warp.hpp>

/// Where the steps that follow a main loop find their values: one pack in one thread.
namespace kiln::gpu {

/// What differs between the floats of a pack.
enum class along : std::uint8_t { samples, pixels, channels };

/// What a step is given, and what it has added up in this thread.
template <int N>
struct step_data {
    float* buffer;
    const float* table;
    double* sums;
    mutable pack<N> pivot{};
    mutable pack<N> first{};
    mutable pack<N> second{};
    mutable int count = 0;

    /// Hands in the sums of `Width` neighbouring threads, which all kept to one column of a map.
    template <int Width, class Site>
    KILN_DEVICE void end_strip(std::integral_constant<int, Width> /*width*/, Site column, bool hands_in) const {
        constexpr int channels = Site::direction == along::channels ? N : 1;
        KILN_UNROLL
        for (int c = 0; c < channels; ++c) {
            float firsts = 0;
            float seconds = 0;
            int counted = 0;
            KILN_UNROLL
            for (int lane = c; lane < N; lane += channels) {
                if (!column.is_live(lane)) continue;
                firsts += first.at[lane];
                seconds += second.at[lane];
                counted += count;
            }
            detail::two_sums own;
            own.add_around(pivot.at[c], counted, firsts, seconds);
            const detail::two_sums all{sum_across<Width>(own.first), sum_across<Width>(own.second)};
            if (hands_in) add_atomically(sums + (2 * (column.channel + c)), all.first);
            if (hands_in && all.second != 0) add_atomically(sums + (2 * (column.channel + c)) + 1, all.second);
        }
    }
};

template <int N, along Direction, int Channels>
struct site {
    using math = pack_math<N>;
    using value = pack<N>;
    static constexpr along direction = Direction;

    unsigned offset;
    unsigned channel;
    int live_lanes = N;

    [[nodiscard]] KILN_DEVICE bool is_live(int lane) const {
        return Direction != along::samples || lane == 0 || lane < live_lanes;
    }

    [[nodiscard]] KILN_DEVICE value get(const float* buffer, int /*i*/ = 0) const {
        return value::load(buffer + offset);
    }
    KILN_DEVICE void put(value values, float* buffer, int /*i*/) const { values.store(buffer + offset); }
    [[nodiscard]] KILN_DEVICE value per_channel(const float* table, int row = 0) const {
        const float* entry = table + (row * detail::norm_pitch(Channels)) + channel;
        return Direction == along::channels ? value::load(entry) : math::splat(*entry);
    }
    [[nodiscard]] KILN_DEVICE value zero_for_missing_samples(value values) const {
        return value::of([&](int lane) { return is_live(lane) ? values.at[lane] : 0; });
    }

    /// The first value that this thread sees.
    [[nodiscard]] KILN_DEVICE value pivot(value seen, const step_data<N>& data) const {
        if (data.count++ == 0) data.pivot = Direction == along::channels ? seen : math::splat(seen.at[0]);
        return data.pivot;
    }
    KILN_DEVICE void add_sum(const value (&a)[1], const step_data<N>& data) const { data.first = data.first + a[0]; }
    KILN_DEVICE void add_sums(const value (&a)[1], const value (&b)[1], const step_data<N>& data) const {
        add_sum(a, data);
        data.second = math::multiply_add(a[0], b[0], data.second);
    }
};

template <class... Steps>
struct epilogue {
    static constexpr bool keeps_sums = (Steps::keeps_sums || ...);

    template <int N>
    static KILN_DEVICE detail::step_chain<step_data<N>, Steps...> bind(const crew& team, const places& at) {
        step_data<N> data[sizeof...(Steps) + 1];
        KILN_UNROLL
        for (int i = 0; i < int{sizeof...(Steps)}; ++i)
            data[i] = {team.map(at.steps[i].numbers), team.tables + at.steps[i].numbers, team.sums + at.steps[i].sums};
        return detail::step_chain<step_data<N>, Steps...>{data};
    }
};

}  // namespace kiln::gpu
