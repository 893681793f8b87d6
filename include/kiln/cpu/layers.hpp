#pragma once

#include <algorithm>
#include <functional>

#include <kiln/cpu/map_format.hpp>
#include <kiln/cpu/resample.hpp>
#include <kiln/cpu/vector_math.hpp>
#include <kiln/plan/dropout.hpp>

/// The layers that are neither convolutions nor steps.
namespace kiln::cpu::inline KILN_ISA {

template <detail::layout Layout, bool Backwards>
void run_flatten(const layer_job& job) {
    constexpr detail::target cpu = target_for(Layout);
    const map_format map{job.layer.in, cpu};
    const detail::range blocks = job.share.of(job.blocks);
    for (index block = blocks.first; block < blocks.last; ++block) {
        const index in = block * map.block_floats();
        const index out = block * cpu.block_floats(job.layer.out);
        if constexpr (Backwards && !cpu.has_sample_lanes()) {
            map.for_each_value([&](index feature, index at) { job.target[in + at] += job.other[out + feature]; });
        } else if constexpr (Backwards) {
            map.for_each_value([&](index feature, index at) {
                add_to(job.target + in + at, load(job.other + out + (feature * lanes)));
            });
        } else if constexpr (cpu.has_sample_lanes()) {
            map.for_each_value([&](index feature, index at) {
                store(load(job.input + in + at), job.target + out + (feature * lanes));
            });
        } else {
            map.read_samples(job.input + in, 1, {}, job.target + out);
        }
    }
}

template <detail::layout Layout, bool Backwards>
void run_concat(const layer_job& job) {
    constexpr detail::target cpu = target_for(Layout);
    const int left = job.layer.in.channels;
    const int right = job.layer.out.channels - left;
    const index both = cpu.pixel_floats(left + right);
    const index seam = index{left} * cpu.block_samples();
    const detail::range pixels = job.share.of(job.blocks * job.layer.out.pixels());
    for (index pixel = pixels.first; pixel < pixels.last; ++pixel) {
        if constexpr (Backwards) {
            const int channels = job.operand == 0 ? left : right;
            float* to = job.target + (pixel * cpu.pixel_floats(channels));
            const float* from = job.other + (pixel * both) + (job.operand == 0 ? 0 : seam);
            std::transform(from, from + (index{channels} * cpu.block_samples()), to, to, std::plus{});
        } else {
            std::copy_n(job.input + (pixel * cpu.pixel_floats(left)), seam, job.target + (pixel * both));
            std::copy_n(job.other + (pixel * cpu.pixel_floats(right)), right * cpu.block_samples(),
                        job.target + (pixel * both) + seam);
        }
    }
}

/// p = exp(x - max) / sum;  dx = p * (g - sum(p * g))
template <detail::layout Layout, bool Backwards>
void run_softmax(const layer_job& job) {
    constexpr detail::target cpu = target_for(Layout);
    const index pitch = cpu.pixel_floats(job.layer.in.channels);
    const index used = index{job.layer.in.channels} * cpu.block_samples();
    const vec lowest = splat(-detail::float_infinity());
    const detail::range pixels = job.share.of(job.blocks * job.layer.in.pixels());
    for (index start = pixels.first * pitch; start < pixels.last * pitch; start += pitch) {
        const index end = start + pitch;
        const auto read = [&](const float* map, index i, vec in_padding) {
            const vec value = load(map + i);
            return cpu.has_sample_lanes() || i + lanes < end
                       ? value
                       : hn::IfThenElse(first_lanes(static_cast<int>(start + used - i)), value, in_padding);
        };
        const auto logit = [&](index i) { return read(job.input, i, lowest); };
        vec largest = lowest;
        for (index i = start; i < end; i += lanes) largest = hn::Max(largest, logit(i));
        if (!cpu.has_sample_lanes()) largest = hn::MaxOfLanes(floats, largest);
        vec total = zeros();
        vec weighted = zeros();
        for (index i = start; i < end; i += lanes) {
            const vec power = vector_math::exp(logit(i) - largest);
            total += power;
            if constexpr (Backwards) {
                weighted = hn::MulAdd(power, read(job.other, i, zeros()), weighted);
            } else {
                store(power, job.target + i);
            }
        }
        if (Backwards && !cpu.has_sample_lanes()) weighted = hn::SumOfLanes(floats, weighted);
        const vec inverse = splat(1) / (cpu.has_sample_lanes() ? total : hn::SumOfLanes(floats, total));
        for (index i = start; i < end; i += lanes) {
            if constexpr (Backwards) {
                const vec probability = vector_math::exp(logit(i) - largest) * inverse;
                add_to(job.target + i, probability * hn::NegMulAdd(weighted, inverse, load(job.other + i)));
            } else {
                store(load(job.target + i) * inverse, job.target + i);
            }
        }
    }
}

template <layer_shape Shape, bool Backwards>
void layer_kernel(const layer_job& job) {
    constexpr operation op = Shape.op;
    if constexpr (op == operation::flatten) {
        run_flatten<Shape.layout, Backwards>(job);
    } else if constexpr (op == operation::concat) {
        run_concat<Shape.layout, Backwards>(job);
    } else if constexpr (op == operation::softmax) {
        run_softmax<Shape.layout, Backwards>(job);
    } else if constexpr (detail::picks_extreme(op)) {
        pick<Shape, Backwards>(job);
    } else {
        blend<Shape, Backwards>(job);
    }
}

using layer_function = void (*)(const layer_job&);

/// Dropout's factors for a block. Unused lanes repeat the last sample.
inline void draw_mask(const detail::node& layer, const detail::target& cpu, detail::random_key key, index first_sample,
                      int live_lanes, float* mask) {
    const detail::dropout_rule rule = dropout_of(layer);
    const int block_samples = cpu.block_samples();
    detail::random_key samples[lanes];
    for (int lane = 0; lane < lanes; ++lane) samples[lane] = key[first_sample + std::min(lane, live_lanes - 1)];
    map_format{layer.in, cpu}.for_each_value([&](index value, index offset) {
        KILN_ROLLED
        for (int lane = 0; lane < block_samples; ++lane) mask[offset + lane] = rule.factor(samples[lane], value);
    });
}

}  // namespace kiln::cpu::inline KILN_ISA
