#pragma once

#include <cstdint>

namespace kiln {

/// The size of one sample's values. A signal has height 1; a vector of features has height and width 1.
struct shape {
    int channels = 1;
    int height = 1;
    int width = 1;

    [[nodiscard]] constexpr std::int64_t pixels() const { return std::int64_t{height} * width; }
    [[nodiscard]] constexpr std::int64_t size() const { return pixels() * channels; }
    constexpr bool operator==(const shape&) const = default;
};

struct size2d {
    int height = 1;
    int width = 1;

    constexpr bool operator==(const size2d&) const = default;
};

}  // namespace kiln
