#pragma once

#include <kiln/gpu/crew.hpp>
#include <kiln/gpu/warp.hpp>

namespace kiln::gpu {

/// Adds the samples' losses to their sum, and writes the gradient. A thread takes one pixel of a softmax, or one value
/// of the other losses.
template <device_target Gpu, shape Size>
struct loss {
    static constexpr index threads(index groups) { return groups * Size.size(); }

    static KILN_DEVICE void run(const crew& team, const places& at) {
        add_losses(team, team.map(at.source), team.map(at.target), [](const float* /*values*/, auto /*target*/) {});
    }

    /// Also calls visit(values, target) for each label or number that counts.
    template <class Visitor>
    static KILN_DEVICE void add_losses(const crew& team, const float* outputs, float* gradients, Visitor visit) {
        constexpr device_map map = map_on(Gpu, Size);
        constexpr device_map labels = map_on(Gpu, {1, Size.height, Size.width});
        const loss_view& formula = team.arrays->loss;
        const batch_view& batch = *team.batch;
        const bool has_labels = formula.kind == loss_kind::softmax;
        const unsigned each = has_labels ? labels.values() : map.values();
        const unsigned count = team.groups * each * Gpu.lanes;
        if (team.rank >= whole_warps(count)) return;
        double sum = 0;
        KILN_ROLLED
        for (unsigned i = team.rank; i < count; i += team.size) {
            const device_map::spot where = has_labels ? labels.nth_float(i) : map.nth_float(i);
            const bool is_live = static_cast<int>(where.lane) < team.live_lanes(where.group, Gpu.lanes);
            const float factor = is_live ? static_cast<float>(batch.factor) : 0;
            const index place = (batch.number_of(team.sample_at(where, Gpu.lanes)) * each) + map.feature(where);
            const float* values = outputs + map.at(where);
            float* gradient = gradients + map.at(where);
            double own = 0;
            if (has_labels) {
                const int label = static_cast<const int*>(batch.targets)[place];
                own = formula.softmax.at_pixel(values, label, Size.channels, map.channel_pitch, factor, gradient);
                if (label != formula.softmax.ignored) visit(values, label);
            } else {
                const float target = static_cast<const float*>(batch.targets)[place];
                own = formula.kind == loss_kind::binary
                          ? binary_cross_entropy::sum(values, &target, {}, factor, gradient)
                          : mean_squared_error::sum(values, &target, {}, factor, gradient);
                visit(values, target);
            }
            if (is_live) sum += own;
        }
        sum = sum_across<warp_threads>(sum);
        if (team.rank % warp_threads == 0) add_atomically(team.sums + detail::loss_sum, sum);
    }
};

}  // namespace kiln::gpu
