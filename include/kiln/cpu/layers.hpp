#pragma once

#include <algorithm>

#include <kiln/core/random.hpp>
#include <kiln/cpu/resample.hpp>
#include <kiln/cpu/transpose.hpp>
#include <kiln/cpu/vector_math.hpp>

/// The layers that are neither convolutions nor steps. Memory bounds them, so their sizes are run-time values.
namespace kiln::cpu::inline KILN_ISA {

/// Forwards: input (and other, for concat) -> target. Backwards: the gradient `other` is added to target.
struct layer_job {
    const detail::node& layer;
    index blocks;
    const float* input;
    const float* other;
    float* target;
    int operand;  // which of concat's inputs the gradient is for
};

template <bool Backwards>
void run_flatten(const layer_job& job) {
    const index block_size = job.layer.in.size() * lanes;
    for (index start = 0; start < job.blocks * block_size; start += block_size) {
        for_each_value(job.layer.in, [&](index feature, index in_map) {
            if constexpr (Backwards) {
                add_to(job.target + start + in_map, load(job.other + start + (feature * lanes)));
            } else {
                store(load(job.input + start + in_map), job.target + start + (feature * lanes));
            }
        });
    }
}

template <bool Backwards>
void run_concat(const layer_job& job) {
    const index left = index{job.layer.in.channels} * lanes;
    const index both = index{job.layer.out.channels} * lanes;
    const index right = both - left;
    for (index pixel = 0; pixel < job.blocks * job.layer.out.pixels(); ++pixel) {
        if constexpr (Backwards) {
            const index size = job.operand == 0 ? left : right;
            const float* from = job.other + (pixel * both) + (job.operand == 0 ? 0 : left);
            for (index i = 0; i < size; i += lanes) add_to(job.target + (pixel * size) + i, load(from + i));
        } else {
            std::copy_n(job.input + (pixel * left), left, job.target + (pixel * both));
            std::copy_n(job.other + (pixel * right), right, job.target + (pixel * both) + left);
        }
    }
}

/// p = exp(x - max) / sum;  dx = p * (g - sum(p * g))
template <bool Backwards>
void run_softmax(const layer_job& job) {
    const index pitch = index{job.layer.in.channels} * lanes;
    for (index start = 0; start < job.blocks * job.layer.in.pixels() * pitch; start += pitch) {
        const index end = start + pitch;
        vec largest = load(job.input + start);
        for (index i = start; i < end; i += lanes) largest = hn::Max(largest, load(job.input + i));
        vec total = zeros();
        vec weighted = zeros();
        for (index i = start; i < end; i += lanes) {
            const vec power = vector_math::exp(load(job.input + i) - largest);
            total += power;
            if constexpr (Backwards) {
                weighted = hn::MulAdd(power, load(job.other + i), weighted);
            } else {
                store(power, job.target + i);
            }
        }
        const vec inverse = splat(1) / total;
        for (index i = start; i < end; i += lanes) {
            if constexpr (Backwards) {
                const vec probability = vector_math::exp(load(job.input + i) - largest) * inverse;
                add_to(job.target + i, probability * hn::NegMulAdd(weighted, inverse, load(job.other + i)));
            } else {
                store(load(job.target + i) * inverse, job.target + i);
            }
        }
    }
}

template <operation Op, bool Backwards>
void layer_kernel(const layer_job& job) {
    constexpr bool picks = Op == operation::max_pool || Op == operation::adaptive_max_pool || Op == operation::min_pool;
    constexpr bool largest = Op != operation::min_pool;
    if constexpr (Op == operation::flatten) {
        run_flatten<Backwards>(job);
    } else if constexpr (Op == operation::concat) {
        run_concat<Backwards>(job);
    } else if constexpr (Op == operation::softmax) {
        run_softmax<Backwards>(job);
    } else if constexpr (picks && Backwards) {
        pick_gradient<largest>(job.layer, job.blocks, job.input, job.other, job.target);
    } else if constexpr (picks) {
        pick<largest>(job.layer, job.blocks, job.input, job.target);
    } else if constexpr (Backwards) {
        blend_gradient(job.layer, job.blocks, job.other, job.target);
    } else {
        blend(job.layer, job.blocks, job.input, job.target);
    }
}

using layer_function = void (*)(const layer_job&);

/// Dropout's factors for a block: 0 or 1 / (1 - p). Each depends on the key, the sample's place in the batch and the
/// value's place in the sample, and so not on lanes or threads. Unused lanes repeat the last sample.
inline void draw_mask(const detail::node& layer, detail::random_key key, index first_sample, int live_lanes,
                      float* mask) {
    const auto probability = static_cast<float>(layer.setting);
    const float kept = probability < 1 ? static_cast<float>(1 / (1 - layer.setting)) : 0;
    detail::random_key samples[lanes];
    for (int lane = 0; lane < lanes; ++lane) samples[lane] = key[first_sample + std::min(lane, live_lanes - 1)];
    for_each_value(layer.in, [&](index value, index offset) {
        KILN_ROLLED
        for (int lane = 0; lane < lanes; ++lane)
            mask[offset + lane] = samples[lane].uniform(static_cast<std::uint32_t>(value)) < probability ? 0 : kept;
    });
}

}  // namespace kiln::cpu::inline KILN_ISA
