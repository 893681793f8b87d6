#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/core/shape.hpp>

namespace kiln {

/// How a picture is brought to the network's proportions.
enum class fitting : std::uint8_t {
    crop,    // its middle, as large as fits
    squash,  // all of it
    pad,     // all of it, between black bars
};

/// Both are anti-aliased, as in Pillow.
enum class interpolation : std::uint8_t { linear, cubic };

/// How a picture of any size becomes a network's input.
struct preprocessing {
    fitting fit = fitting::crop;
    interpolation filter = interpolation::linear;
    double kept = 1;  // the share of each side that is left after trimming the picture's margins: timm's crop_pct

    bool operator==(const preprocessing&) const = default;

    void check() const {
        if (!detail::is_finite(kept) || kept <= 0 || kept > 1)
            detail::fail("preprocessing keeps {} of a picture; it must be above 0 and at most 1", kept);
    }
};

namespace detail {

/// Along one axis: which of a picture's pixels go to which of the input's.
struct axis_placement {
    range from;
    range to;

    [[nodiscard]] double scale() const { return static_cast<double>(from.size()) / static_cast<double>(to.size()); }
};

struct picture_placement {
    axis_placement down;
    axis_placement across;
};

inline picture_placement place_picture(int height, int width, const shape& input, const preprocessing& how) {
    const auto middle = [](int side, double wanted) {
        const index size = std::clamp<index>(std::llround(wanted), 1, side);
        return range{(side - size) / 2, ((side - size) / 2) + size};
    };
    // `ratio` is how many times this side is too long for the other.
    const auto place = [&](int side, int input_side, double ratio) {
        return axis_placement{middle(side, how.kept * side / (how.fit == fitting::crop ? std::max(ratio, 1.0) : 1)),
                              middle(input_side, input_side * (how.fit == fitting::pad ? std::min(ratio, 1.0) : 1))};
    };
    const double tallness = (1.0 * height * input.width) / (1.0 * width * input.height);
    return {place(height, input.height, tallness), place(width, input.width, 1 / tallness)};
}

}  // namespace detail
}  // namespace kiln
