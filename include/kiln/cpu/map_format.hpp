#pragma once

#include <algorithm>

#include <kiln/cpu/scaling.hpp>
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

    /// `count` images become a block. Unused lanes repeat the last image, so
    /// that they are finite wherever it is.
    void load_images(const float* images, int count, const input_scaling& scaling, detail::share share,
                     float* block) const {
        constexpr index piece = 256;  // pixels, which stay in the cache while the channels pass
        const detail::range all = share.of(size.pixels());
        for (index first = all.first; first < all.last; first += piece) {
            const detail::range pixels{first, std::min(first + piece, all.last)};
            if (pixel_pitch % lanes != 0) {
                if (pixel_pitch == 1) scaling.of(0).copy(images + first, pixels.size(), block + first);
                for (int channel = 0; channel < size.channels && pixel_pitch > 1; ++channel)
                    scaling.of(channel).spread(images + (channel * size.pixels()) + first, pixels.size(),
                                               block + (first * pixel_pitch) + channel, pixel_pitch);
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
                const bool is_uniform = by_sample || scaling.means == nullptr;
                const vec centre = is_uniform ? splat(scaling.of(channel).mean) : load(scaling.means + channel);
                const vec factor = is_uniform ? splat(scaling.of(channel).scale) : load(scaling.scales + channel);
                for_each_column(rows, pixels, [=, pitch = pixel_pitch](index pixel, vec value) {
                    store((value - centre) * factor, block + at + (pixel * pitch));
                });
            }
        }
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
