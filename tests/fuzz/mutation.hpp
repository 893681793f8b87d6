#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <random>
#include <string>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

/// What the mutators that know a format share.
namespace fuzz {

class dice {
  public:
    explicit dice(unsigned seed) : engine_(seed) {}

    int below(std::int64_t count) { return static_cast<int>(engine_() % count); }
    bool one_in(int count) { return below(count) == 0; }

    template <class Items>
    auto& pick(Items& items) {
        return *std::next(std::begin(items), below(std::ssize(items)));
    }

    /// Mostly a small one, or else one next to a power of two.
    std::int64_t integer() {
        if (!one_in(4)) return one_in(2) ? below(4) : below(16) - 3;
        static constexpr int widths[]{20, 31, 32, 53, 63};
        const std::uint64_t power = std::uint64_t{1} << (one_in(2) ? pick(widths) : below(64));
        return static_cast<std::int64_t>((one_in(4) ? -power : power) + below(3) - 1);
    }

    double real() {
        using limits = std::numeric_limits<double>;
        static constexpr double edges[]{
            0.5, 1e-40, 3e38, limits::max(), limits::denorm_min(), limits::infinity(), limits::quiet_NaN()};
        return one_in(2) ? static_cast<double>(integer()) : pick(edges) * (one_in(2) ? 1 : -1);
    }

  private:
    std::mt19937 engine_;
};

/// By libFuzzer's own mutations, which use the dictionary.
inline std::string mutated(std::string bytes) {
    const std::size_t size = bytes.size();
    bytes.resize(size + 64);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
    return bytes;
}

/// Gives libFuzzer a new input, and returns its size.
inline std::size_t hand_over(const std::string& input, std::uint8_t* data, std::size_t max_size) {
    return input.copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace fuzz
