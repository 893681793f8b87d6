#pragma once

#include <cstdint>

namespace kiln::detail {

/// Counts and offsets of values, which may pass 2^31.
using index = std::int64_t;

template <class Integer>
constexpr Integer divide_up(Integer count, Integer divisor) {
    return (count + divisor - 1) / divisor;
}

template <class Integer>
constexpr Integer round_up(Integer count, Integer multiple) {
    return divide_up(count, multiple) * multiple;
}

/// The size of the pieces when `count` is cut evenly into as few as are at most `limit`.
constexpr index even_piece(index count, index limit) { return divide_up(count, divide_up(count, limit)); }

/// [first, last)
struct range {
    index first = 0;
    index last = 0;

    [[nodiscard]] constexpr index size() const { return last - first; }
};

/// One of several even shares of some work.
struct share {
    int part = 0;
    int parts = 1;

    [[nodiscard]] constexpr range of(index count) const {
        return parts == 1 ? range{0, count} : range{count * part / parts, count * (part + 1) / parts};
    }
};

/// Bytes count from 0 to 1.
constexpr float pixel_value(std::uint8_t byte) { return static_cast<float>(byte) / 255; }
constexpr float pixel_value(float value) { return value; }

/// Makes a static_assert wait until its template is instantiated.
template <class...>
inline constexpr bool never = false;

}  // namespace kiln::detail
