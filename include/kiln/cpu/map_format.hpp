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

    void write(const float* sample, float* block, int lane) const {
        for_each_value([=](index value, index offset) { block[offset + lane] = sample[value]; });
    }

    /// `count` images become a block: (value - mean) * scale for each channel. Unused lanes repeat the last image, so
    /// that they are finite wherever it is.
    void load_images(const float* images, int count, const float* mean, const float* scale, detail::share share,
                     float* block) const {
        const detail::range pixels = share.of(size.pixels());
        const index pitch = pixel_pitch;
        for (int channel = 0; channel < size.channels; ++channel) {
            const float* from = images + (channel * size.pixels());
            float* to = block + (channel * channel_pitch);
            const float centre = mean[channel];
            const float factor = scale[channel];
            if (channel_pitch == lanes) {
                const float* rows[lanes];
                for (int lane = 0; lane < lanes; ++lane) rows[lane] = from + (std::min(lane, count - 1) * size.size());
                for_each_column(rows, pixels, [=](index pixel, vec value) {
                    store((value - splat(centre)) * splat(factor), to + (pixel * pitch));
                });
                continue;
            }
            index pixel = pixels.first;
            const index vector_end = pitch == 1 ? pixels.last - lanes : -1;
            KILN_ROLLED
            for (; pixel <= vector_end; pixel += lanes)
                store_first((load(from + pixel) - splat(centre)) * splat(factor), lanes, to + pixel);
            KILN_ROLLED
            for (; pixel < pixels.last; ++pixel) to[pixel * pitch] = (from[pixel] - centre) * factor;
        }
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
