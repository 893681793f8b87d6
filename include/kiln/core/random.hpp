#pragma once

#include <cstdint>

namespace kiln {

/// Decides initial weights, shuffling, dropout, splits and augmentation.
struct seed {
    std::uint64_t value = 0;

    constexpr seed() = default;
    template <class Integer>
        requires requires(Integer number) { number >> 1; }
    constexpr explicit seed(Integer number) : value(static_cast<std::uint64_t>(number)) {}
};

namespace detail {

enum class random_use : std::uint8_t { weights, shuffle, dropout, split, augmentation };

/// Random numbers without state: each is a hash of the seed and of what it is for (step, layer, sample, element).
/// So they do not depend on the order of the draws, on threads, or on the standard library.
class random_key {
  public:
    constexpr random_key() = default;
    constexpr random_key(seed from, random_use use) : bits_(mix(mix(from.value) + static_cast<std::uint64_t>(use))) {}

    /// An independent key for each counter.
    [[nodiscard]] constexpr random_key operator[](std::int64_t counter) const {
        random_key child;
        child.bits_ = mix(bits_ ^ mix(static_cast<std::uint64_t>(counter)));
        return child;
    }

    [[nodiscard]] constexpr std::uint64_t bits() const { return bits_; }

    /// Uniform on [0, 1), one value for each element. 32-bit arithmetic, so that loops over it are vectorised.
    [[nodiscard]] constexpr float uniform(std::uint32_t element) const {
        const auto low = static_cast<std::uint32_t>(bits_);
        const auto high = static_cast<std::uint32_t>(bits_ >> 32U);
        return static_cast<float>(static_cast<std::int32_t>(mix32(mix32(element ^ low) + high) >> 8U)) * 0x1p-24F;
    }

  private:
    /// SplitMix64's output function.
    static constexpr std::uint64_t mix(std::uint64_t z) {
        z += 0x9e37'79b9'7f4a'7c15;
        z = (z ^ (z >> 30U)) * 0xbf58'476d'1ce4'e5b9;
        z = (z ^ (z >> 27U)) * 0x94d0'49bb'1331'11eb;
        return z ^ (z >> 31U);
    }

    /// MurmurHash3's finaliser.
    static constexpr std::uint32_t mix32(std::uint32_t z) {
        z = (z ^ (z >> 16U)) * 0x85eb'ca6bU;
        z = (z ^ (z >> 13U)) * 0xc2b2'ae35U;
        return z ^ (z >> 16U);
    }

    std::uint64_t bits_ = 0;
};

}  // namespace detail
}  // namespace kiln
