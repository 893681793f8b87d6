#pragma once

#include <cstdint>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/shape.hpp>

namespace kiln::detail {

/// What lies in a vector's lanes. Maps are [block][row][column][the vectors of one pixel].
enum class layout : std::uint8_t {
    sample_lanes,   // a block is `lanes` samples, and a pixel has a vector for each channel
    channel_lanes,  // a block is one sample, and a pixel's channels are padded to whole vectors
};

/// What the plan knows of a processor, and the layout it plans for.
///
/// In a struct that holds one and is a template argument, leave no gaps between members, and put those of one byte
/// last: Clang 19 gives wrong addresses for members that follow such a gap. UndefinedBehaviorSanitizer reports it.
struct target {
    int lanes = 1;  // floats in a vector
    int registers = 16;
    detail::layout layout = layout::sample_lanes;

    [[nodiscard]] constexpr bool has_sample_lanes() const { return layout == layout::sample_lanes; }
    /// What is left when a tile's operands have their registers.
    [[nodiscard]] constexpr int accumulators() const { return registers * 3 / 4; }

    [[nodiscard]] constexpr int block_samples() const { return has_sample_lanes() ? lanes : 1; }
    [[nodiscard]] constexpr int vector_channels() const { return has_sample_lanes() ? 1 : lanes; }
    [[nodiscard]] constexpr int pixel_vectors(int channels) const { return divide_up(channels, vector_channels()); }
    [[nodiscard]] constexpr index pixel_floats(int channels) const { return index{pixel_vectors(channels)} * lanes; }
    [[nodiscard]] constexpr index block_floats(const shape& size) const {
        return size.pixels() * pixel_floats(size.channels);
    }
};

}  // namespace kiln::detail
