#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>
#include <optional>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/compiler.hpp>
#include <kiln/core/error.hpp>
#include <kiln/core/finite.hpp>
#include <kiln/core/random.hpp>
#include <kiln/core/shape.hpp>

namespace kiln {

/// Random changes to each training image, drawn anew each epoch. What comes in from beyond an edge is its mirror image.
struct augmentation {
    bool flip_horizontal = false;  // half of the time
    bool flip_vertical = false;
    int shift = 0;          // up to this many whole pixels each way: a random crop after padding by as many
    double rotation = 0;    // up to this many degrees each way
    double zoom = 0;        // magnifies by up to 1 + this
    double brightness = 0;  // multiplies by 1 - this to 1 + this

    bool operator==(const augmentation&) const = default;

    void check() const {
        const auto require = [](const char* name, double value, double most) {
            if (!detail::is_within(value, 0, most))
                detail::fail("the augmentation's {} is {}; it must be from 0 to {}", name, value, most);
        };
        require("shift", shift, 1e6);
        require("rotation", rotation, 180);
        require("zoom", zoom, 10);
        require("brightness", brightness, 1);
    }
};

namespace detail {

/// Targets are a map if there are as many for each pixel of an output that has several.
constexpr std::optional<shape> map_of_targets(const shape& output, index targets_each) {
    if (output.pixels() == 1 || targets_each % output.pixels() != 0) return std::nullopt;
    return shape{static_cast<int>(targets_each / output.pixels()), output.height, output.width};
}

/// One sample's changes. They apply alike to its image and to a map of targets, which may have another size.
class distortion {
  public:
    KILN_ANYWHERE distortion(const augmentation& limits, const shape& image, random_key key) : image_(image) {
        const auto between = [&](std::uint32_t draw, double low, double high) {
            return low + ((high - low) * key.uniform(draw));
        };
        const double angle = between(0, -limits.rotation, limits.rotation) * std::numbers::pi / 180;
        const double zoom = between(1, 1, 1 + limits.zoom);
        const double flip_x = limits.flip_horizontal && key.uniform(2) < 0.5F ? -1 : 1;
        const double flip_y = limits.flip_vertical && key.uniform(3) < 0.5F ? -1 : 1;
        x_ = {flip_x * std::cos(angle) / zoom, flip_y * -std::sin(angle) / zoom,
              std::floor(between(4, -limits.shift, limits.shift + 1))};
        y_ = {flip_x * std::sin(angle) / zoom, flip_y * std::cos(angle) / zoom,
              std::floor(between(5, -limits.shift, limits.shift + 1))};
        gain_ = static_cast<float>(between(6, 1 - limits.brightness, 1 + limits.brightness));
    }

    /// Floats are interpolated; labels are taken from the nearest pixel.
    template <class Value>
    void move(const Value* from, const shape& size, Value* to) const {
        move(from, size, to, {0, size.height}, {0, size.width});
    }

    /// Only these rows and columns of the result.
    template <class Value>
    KILN_ANYWHERE void move(const Value* from, const shape& size, Value* moved, range rows, range columns) const {
        // In the image's pixels from its centre, and back.
        const double wide = 1.0 * image_.width / size.width;
        const double tall = 1.0 * image_.height / size.height;
        const double middle_x = (size.width - 1) / 2.0;
        const double middle_y = (size.height - 1) / 2.0;
        const index plane = size.pixels();
        for (auto row = static_cast<int>(rows.first); row < rows.last; ++row) {
            const double down = (row - middle_y) * tall;
            const double first_x = (x_.at(-middle_x * wide, down) / wide) + middle_x;
            const double first_y = (y_.at(-middle_x * wide, down) / tall) + middle_y;
            const double step_y = y_.per_column * wide / tall;
            Value* to = moved + (index{row} * size.width) + columns.first;
            for (auto column = static_cast<int>(columns.first); column < columns.last; ++column, ++to) {
                const neighbours x{first_x + (column * x_.per_column), size.width};
                const neighbours y{first_y + (column * step_y), size.height};
                const Value* upper = from + (y.before * size.width);
                const Value* lower = from + (y.after * size.width);
                for (index at = 0; at < size.size(); at += plane) {
                    if constexpr (std::floating_point<Value>) {
                        to[at] = y.blend(x.blend(upper[at + x.before], upper[at + x.after]),
                                         x.blend(lower[at + x.before], lower[at + x.after]));
                    } else {
                        to[at] = from[at + (y.nearest() * size.width) + x.nearest()];
                    }
                }
            }
        }
    }

    /// White stays white.
    [[nodiscard]] constexpr float brightened(float value) const {
        return std::min(value * gain_, std::max(value, 1.0F));
    }
    void brighten(float* image) const {
        std::transform(image, image + image_.size(), image,
                       [own = *this](float value) { return own.brightened(value); });
    }

  private:
    /// Where an output pixel comes from, along one axis.
    struct source_axis {
        double per_column = 0;
        double per_row = 0;
        double shift = 0;

        [[nodiscard]] constexpr double at(double column, double row) const {
            return (per_column * column) + (per_row * row) + shift;
        }
    };

    /// The two pixels around a place, which is mirrored about the first and last pixel as in PyTorch's "reflect".
    struct neighbours {
        index before;
        index after;
        float past;

        KILN_ANYWHERE neighbours(double place, int count) {
            const double last = count - 1;
            place = std::abs(place);
            if (place > last) place = count == 1 ? 0 : std::abs(std::remainder(place, 2 * last));
            before = static_cast<index>(place);
            after = std::min<index>(before + 1, count - 1);
            past = static_cast<float>(place - static_cast<double>(before));
        }
        [[nodiscard]] constexpr index nearest() const { return past < 0.5F ? before : after; }
        [[nodiscard]] constexpr float blend(float first, float second) const {
            return first + (past * (second - first));
        }
    };

    shape image_;
    source_axis x_;
    source_axis y_;
    float gain_ = 1;
};

}  // namespace detail
}  // namespace kiln
