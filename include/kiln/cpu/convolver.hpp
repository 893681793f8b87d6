#pragma once

#include <kiln/cpu/scaling.hpp>
#include <kiln/cpu/steps.hpp>
#include <kiln/plan/convolution.hpp>

namespace kiln::cpu::inline KILN_ISA {

struct convolution_job {
    const float* input;
    int blocks;
    detail::share share;  // of the outputs
    float* scratch;       // this thread's own
    const step_arguments& arguments;
    input_scaling scaling;  // only a planar convolution reads the caller's images
};

/// A convolution, direct or transposed, ready to run: one algorithm, and the weights packed for it.
class convolver {
  public:
    convolver() = default;
    convolver(const convolver&) = delete;
    convolver& operator=(const convolver&) = delete;
    virtual ~convolver() = default;

    /// Packs a share of the model's weights. If there are `factors`, each output channel is multiplied by its own.
    virtual void pack(const float* weights, const float* factors, detail::share share, float* scratch) = 0;
    virtual void run(const convolution_job& job) const = 0;
};

/// Threads divide the pixels, or the output channels where the weights outweigh the input, so that each reads only its
/// share of the larger.
struct work_split {
    detail::range tiles;
    detail::share pixels;

    work_split(const detail::gather_shape& shape, index weights, index input_floats, detail::share share)
        : tiles{0, shape.tiles()}, pixels(share) {
        if (share.parts == 1) return;
        const int together = shape.tiles_together(1);
        const int units = shape.tiles() / together;
        if (weights < input_floats || (units % share.parts != 0 && units < 4 * share.parts)) return;
        tiles = {share.of(units).first * together, share.of(units).last * together};
        pixels = {};
    }
};

}  // namespace kiln::cpu::inline KILN_ISA
