#pragma once

#include <algorithm>
#include <cmath>

#include <kiln/core/frame.hpp>
#include <kiln/core/shape.hpp>
#include <kiln/cpu/tile.hpp>

/// A frame to a network's input: cropped, resized, and from 0 to 1. It works in pieces on the stack.
namespace kiln::cpu::inline KILN_ISA {

/// A filter that widens when it shrinks, as PyTorch's and Pillow's with anti-aliasing.
struct resize_axis : detail::axis_placement {
    bool is_cubic;

    [[nodiscard]] double stretch() const { return std::max(scale(), 1.0); }
    [[nodiscard]] double radius() const { return stretch() * (is_cubic ? 2 : 1); }
    [[nodiscard]] index most_taps() const { return static_cast<index>(2 * radius()) + 1; }

    /// A triangle, or Keys's cubic with a = -1/2.
    [[nodiscard]] double filter(double x) const {
        if (!is_cubic) return std::max(1 - x, 0.0);
        return x < 1 ? (((1.5 * x) - 2.5) * x * x) + 1
                     : std::min(-0.5 * (x - 1) * (std::min(x, 2.0) - 2) * (x - 2), 0.0);
    }

    /// Writes an output's weights, which add up to `total`, and returns the inputs they are for.
    detail::range weigh(index output, float total, float* weights) const {
        const double centre = (static_cast<double>(output) + 0.5) * scale();
        const double shrink = 1 / stretch();
        const index first = std::max<index>(static_cast<index>(std::floor(centre - radius() + 0.5)), 0);
        const index count = std::min(static_cast<index>(std::floor(centre + radius() + 0.5)), from.size()) - first;
        double sum = 0;
        KILN_ROLLED
        for (index i = 0; i < count; ++i)
            sum += weights[i] =
                static_cast<float>(filter(std::abs(static_cast<double>(first + i) + 0.5 - centre) * shrink));
        KILN_ROLLED
        for (index i = 0; i < count; ++i) weights[i] *= static_cast<float>(total / sum);
        return {from.first + first, from.first + first + count};
    }
};

/// blended[i] = the weighted sum over rows of byte `first + i`, for N vectors.
template <int N>
HWY_INLINE void blend_vectors(const frame& picture, detail::range rows, const float* weights, index first,
                              float* blended) {
    constexpr hn::Rebind<std::uint8_t, float_tag> bytes;
    constexpr hn::RebindToSigned<float_tag> integers;
    tile<1, N> sums;
    KILN_ROLLED
    for (index y = rows.first; y < rows.last; ++y) {
        const std::uint8_t* row = picture.row(y) + first;
        sums.add_products([&](int /*only*/) KILN_INLINE_LAMBDA { return splat(weights[y - rows.first]); },
                          [&](int v) KILN_INLINE_LAMBDA {
                              return hn::ConvertTo(floats,
                                                   hn::PromoteTo(integers, hn::LoadU(bytes, row + (index{v} * lanes))));
                          });
    }
    KILN_UNROLL
    for (int v = 0; v < N; ++v) store_unaligned(sums.sums[0][v], blended + (index{v} * lanes));
}

inline void blend_rows(const frame& picture, detail::range rows, const float* weights, index first, index count,
                       float* blended) {
    constexpr int together = 6;
    constexpr index width = index{together} * lanes;
    KILN_ROLLED
    for (index done = 0; done < count; done += count < width ? 1 : width) {
        if (count >= width) {
            const index at = std::min(done, count - width);
            blend_vectors<together>(picture, rows, weights, first + at, blended + at);
            continue;
        }
        blended[done] = 0;
        for (index y = rows.first; y < rows.last; ++y)
            blended[done] += weights[y - rows.first] * static_cast<float>(picture.row(y)[first + done]);
    }
    std::fill_n(blended + count, 3, 0.0F);  // pixels are read four floats at a time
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
/// It takes 160 bytes of stack for each of `MaxShrink`.
template <int MaxShrink = 256>
void resize(const frame& picture, const shape& size, preprocessing how, float* image) {
    how.fit = picture.fit().value_or(how.fit);
    const detail::picture_placement place = detail::place_picture(picture.height(), picture.width(), size, how);
    const resize_axis down{place.down, how.filter == interpolation::cubic};
    const resize_axis across{place.across, down.is_cubic};
    if (std::max(down.radius(), across.radius()) > MaxShrink)
        detail::fail("a picture of {}x{} pixels is more than {} times the network's {}x{}", picture.height(),
                     picture.width(), MaxShrink / (down.is_cubic ? 2 : 1), size.height, size.width);
    if (how.fit == fitting::pad) std::fill_n(image, size.size(), 0.0F);
    float* corner = image + (down.to.first * size.width) + across.to.first;

    constexpr index room = index{16} * MaxShrink;
    constexpr index most_columns = 256;
    alignas(vec) float blended[room];
    float column_weights[room];
    float row_weights[(2 * MaxShrink) + 1];
    detail::range sources[most_columns];
    const index pixel_bytes = picture.pixel_bytes();
    const index taps = across.most_taps();
    const index most_inputs = (room / pixel_bytes) - taps - 4;
    const index piece =
        std::min({most_columns, room / taps, static_cast<index>(static_cast<double>(most_inputs) / across.scale())});
    for (index left = 0; left < across.to.size(); left += piece) {
        const index columns = std::min(piece, across.to.size() - left);
        for (index x = 0; x < columns; ++x) sources[x] = across.weigh(left + x, 1, column_weights + (x * taps));
        const index first = sources[0].first;
        for (index y = 0; y < down.to.size(); ++y) {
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
                for (float& sum : sums) sum = std::min(std::max(sum, 0.0F), 1.0F);  // a cubic overshoots
                put_pixel(picture, sums, size, corner + (y * size.width) + left + x);
            }
        }
    }
}

}  // namespace kiln::cpu::inline KILN_ISA
