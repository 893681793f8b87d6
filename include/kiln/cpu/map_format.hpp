#pragma once

#include <algorithm>

#include <kiln/cpu/transpose.hpp>

namespace kiln::cpu::inline KILN_ISA {

/// Where a block's values are, and copies between that and a sample as callers have it: [channel][pixel].
struct map_format {
    shape size;
    index pixel_pitch;
    index channel_pitch;  // also the samples in a block

    map_format(const shape& map, const detail::target& cpu, bool is_tight = false)
        : size(map),
          pixel_pitch(is_tight ? map.channels : cpu.pixel_floats(map.channels)),
          channel_pitch(cpu.block_samples()) {}

    [[nodiscard]] index block_floats() const { return size.pixels() * pixel_pitch; }

    /// Calls visit(i, j), where i counts a sample's values and j is that value's offset for the block's first sample.
    template <class Visitor>
    HWY_INLINE void for_each_value(Visitor visit) const {
        const map_format own = *this;
        const index pixels = size.pixels();
        index value = 0;
        KILN_ROLLED
        for (int channel = 0; channel < own.size.channels; ++channel) KILN_ROLLED
        for (index pixel = 0; pixel < pixels; ++pixel)
            visit(value++, (pixel * own.pixel_pitch) + (channel * own.channel_pitch));
    }

    void read(const float* block, int lane, float* sample) const {
        for_each_value([=](index value, index offset) { sample[value] = block[offset + lane]; });
    }

    /// A share of the first `count` samples of a block, a vector of pixels at a time.
    void read_samples(const float* block, int count, detail::share share, float* samples) const {
        const index pixels = size.pixels();
        const index values = size.size();
        if (pixels == 1) {
            for (int lane = 0; lane < count && share.part == 0; ++lane) read(block, lane, samples + (lane * values));
            return;
        }
        const detail::range vectors = share.of(detail::divide_up<index>(pixels, lanes));
        for (index first = vectors.first * lanes; first < vectors.last * lanes; first += lanes) {
            const float* rows[lanes];
            for (int i = 0; i < lanes; ++i) rows[i] = block + (std::min(first + i, pixels - 1) * pixel_pitch);
            const bool by_channel = channel_pitch == 1;
            const index rounds = by_channel ? 1 : size.channels;
            KILN_ROLLED
            for (index channel = 0; channel < rounds; ++channel) {
                const index start = channel * channel_pitch;
                const index pitch = by_channel ? pixels : values;
                float* to = samples + (channel * pixels) + first;
                for_each_column(rows, {start, start + (by_channel ? size.channels : count)},
                                [=](index column, vec value) {
                                    store_first(value, pixels - first, to + ((column - start) * pitch));
                                });
            }
        }
    }

    void write(const float* sample, float* block, int lane) const {
        for_each_value([=](index value, index offset) { block[offset + lane] = sample[value]; });
    }

    /// `count` images become a block: (value - mean) * scale for each channel. Unused lanes repeat the last image, so
    /// that they are finite wherever it is.
    void load_images(const float* images, int count, const float* mean, const float* scale, detail::share share,
                     float* block) const {
        constexpr index piece = 256;  // pixels, which stay in the cache while the channels pass
        const detail::range all = share.of(size.pixels());
        for (index first = all.first; first < all.last; first += piece) {
            const detail::range pixels{first, std::min(first + piece, all.last)};
            if (pixel_pitch % lanes != 0) {
                for (int channel = 0; channel < size.channels; ++channel)
                    load_tight(images + (channel * size.pixels()), mean[channel], scale[channel], pixels,
                               block + channel);
                continue;
            }
            // The lanes of a vector come from as many samples, or as many channels.
            const bool by_sample = channel_pitch == lanes;
            KILN_ROLLED
            for (index at = 0; at < pixel_pitch; at += lanes) {
                const index channel = at / channel_pitch;
                const float* rows[lanes];
                for (index lane = 0; lane < lanes; ++lane)
                    rows[lane] =
                        images + (by_sample
                                      ? (std::min<index>(lane, count - 1) * size.size()) + (channel * size.pixels())
                                      : std::min<index>(channel + lane, size.channels - 1) * size.pixels());
                const vec centre = by_sample ? splat(mean[channel]) : load(mean + channel);
                const vec factor = by_sample ? splat(scale[channel]) : load(scale + channel);
                for_each_column(rows, pixels, [=, pitch = pixel_pitch](index pixel, vec value) {
                    store((value - centre) * factor, block + at + (pixel * pitch));
                });
            }
        }
    }

  private:
    void load_tight(const float* from, float mean, float scale, detail::range pixels, float* to) const {
        const index pitch = pixel_pitch;
        const index vector_end = pitch == 1 ? pixels.last - lanes : -1;
        index pixel = pixels.first;
        KILN_ROLLED
        for (; pixel <= vector_end; pixel += lanes)
            store_first((load(from + pixel) - splat(mean)) * splat(scale), lanes, to + pixel);
        KILN_ROLLED
        for (; pixel < pixels.last; ++pixel) to[pixel * pitch] = (from[pixel] - mean) * scale;
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
