#pragma once

#include <algorithm>
#include <cmath>

#include <kiln/core/frame.hpp>
#include <kiln/core/shape.hpp>
#include <kiln/cpu/simd.hpp>

/// A frame to a network's input: cropped, resized, and from 0 to 1. It works in pieces on the stack.
namespace kiln::cpu::inline KILN_ISA {

inline constexpr int max_shrink = 256;

/// A triangle filter that widens when it shrinks, as PyTorch's and Pillow's bilinear resizing with anti-aliasing.
struct resize_axis {
    index start;  // of the crop
    index inputs;
    double scale;

    resize_axis(index whole, index kept, index outputs)
        : start((whole - kept) / 2), inputs(kept), scale(static_cast<double>(kept) / static_cast<double>(outputs)) {}

    [[nodiscard]] double radius() const { return std::max(scale, 1.0); }
    [[nodiscard]] index most_taps() const { return static_cast<index>(2 * radius()) + 1; }

    /// Writes an output's weights, which add up to `total`, and returns the inputs they are for.
    detail::range weigh(index output, float total, float* weights) const {
        const double centre = (static_cast<double>(output) + 0.5) * scale;
        const index first = std::max<index>(std::llround(centre - radius()), 0);
        const index count = std::min<index>(std::llround(centre + radius()), inputs) - first;
        double sum = 0;
        KILN_ROLLED
        for (index i = 0; i < count; ++i)
            sum += weights[i] =
                static_cast<float>(std::max(radius() - std::abs(static_cast<double>(first + i) + 0.5 - centre), 0.0));
        KILN_ROLLED
        for (index i = 0; i < count; ++i) weights[i] *= static_cast<float>(total / sum);
        return {start + first, start + first + count};
    }
};

/// blended[i] = the weighted sum over rows of byte `first + i`.
inline void blend_rows(const frame& picture, detail::range rows, const float* weights, index first, index count,
                       float* blended) {
    constexpr hn::Rebind<std::uint8_t, float_tag> bytes;
    constexpr hn::RebindToSigned<float_tag> integers;
    std::fill_n(blended, count + 3, 0.0F);  // pixels are read four floats at a time
    for (index y = rows.first; y < rows.last; ++y) {
        const std::uint8_t* row = picture.row(y) + first;
        const float weight = weights[y - rows.first];
        index i = 0;
        KILN_ROLLED
        for (; i + lanes <= count; i += lanes)
            store(hn::MulAdd(hn::ConvertTo(floats, hn::PromoteTo(integers, hn::LoadU(bytes, row + i))), splat(weight),
                             load(blended + i)),
                  blended + i);
        KILN_ROLLED
        for (; i < count; ++i) blended[i] += weight * static_cast<float>(row[i]);
    }
}

/// Colour becomes grey by ITU-R 601's weights.
HWY_INLINE void put_pixel(const frame& picture, const float (&bytes)[4], const shape& size, float* to) {
    const float red = bytes[picture.has_blue_first() ? 2 : 0];
    const float green = bytes[picture.is_grey() ? 0 : 1];
    const float blue = bytes[picture.is_grey() || picture.has_blue_first() ? 0 : 2];
    if (size.channels == 1) {
        *to = (0.299F * red) + (0.587F * green) + (0.114F * blue);
    } else {
        to[0] = red;
        to[size.pixels()] = green;
        to[2 * size.pixels()] = blue;
    }
}

/// `size` has one channel or three; `image` becomes [channel][row][column].
inline void resize(const frame& picture, const shape& size, float* image) {
    const auto kept = [&](int side, double wanted) {
        return picture.fit() == fitting::squash ? side : std::clamp<index>(std::llround(wanted), 1, side);
    };
    const resize_axis down{picture.height(), kept(picture.height(), 1.0 * picture.width() * size.height / size.width),
                           size.height};
    const resize_axis across{picture.width(), kept(picture.width(), 1.0 * picture.height() * size.width / size.height),
                             size.width};
    if (std::max(down.scale, across.scale) > max_shrink)
        detail::fail("a frame of {}x{} pixels is more than {} times the network's {}x{}", picture.height(),
                     picture.width(), max_shrink, size.height, size.width);

    constexpr index room = 4096;
    constexpr index most_columns = 256;
    alignas(vec) float blended[room];
    float column_weights[room];
    float row_weights[(2 * max_shrink) + 1];
    detail::range sources[most_columns];
    const index pixel_bytes = picture.pixel_bytes();
    const index taps = across.most_taps();
    const index most_inputs = (room / pixel_bytes) - taps - 4;
    const index piece =
        std::min({most_columns, room / taps, static_cast<index>(static_cast<double>(most_inputs) / across.scale)});
    for (index left = 0; left < size.width; left += piece) {
        const index columns = std::min(piece, size.width - left);
        for (index x = 0; x < columns; ++x) sources[x] = across.weigh(left + x, 1, column_weights + (x * taps));
        const index first = sources[0].first;
        for (index y = 0; y < size.height; ++y) {
            const detail::range rows = down.weigh(y, 1.0F / 255, row_weights);
            blend_rows(picture, rows, row_weights, first * pixel_bytes,
                       (sources[columns - 1].last - first) * pixel_bytes, blended);
            for (index x = 0; x < columns; ++x) {
                const float* from = blended + ((sources[x].first - first) * pixel_bytes);
                const index count = sources[x].size();
                float sums[4]{};
                KILN_ROLLED
                for (index tap = 0; tap < count; ++tap, from += pixel_bytes) KILN_UNROLL
                for (int byte = 0; byte < 4; ++byte) sums[byte] += column_weights[(x * taps) + tap] * from[byte];
                put_pixel(picture, sums, size, image + (y * size.width) + left + x);
            }
        }
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
