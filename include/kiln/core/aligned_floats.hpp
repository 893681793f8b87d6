#pragma once

#include <cstddef>
#include <cstring>
#include <new>
#include <utility>

#include <kiln/core/arithmetic.hpp>

namespace kiln::detail {

/// Floats in a cache line, and in the widest vector.
inline constexpr index floats_per_line = 16;

/// Zeroed floats that start on a cache line and fill whole lines. A value: copies are deep.
class aligned_floats {
  public:
    aligned_floats() = default;
    explicit aligned_floats(index count)
        : size_(round_up(count, floats_per_line)), data_(static_cast<float*>(::operator new(bytes(), alignment))) {
        clear();
    }
    aligned_floats(const aligned_floats& other) : aligned_floats(other.size_) {
        if (size_ > 0) std::memcpy(data_, other.data_, bytes());
    }
    aligned_floats(aligned_floats&& other) noexcept
        : size_(std::exchange(other.size_, 0)), data_(std::exchange(other.data_, nullptr)) {}
    aligned_floats& operator=(aligned_floats other) noexcept {
        std::swap(size_, other.size_);
        std::swap(data_, other.data_);
        return *this;
    }
    ~aligned_floats() { ::operator delete(data_, alignment); }

    [[nodiscard]] float* data() { return data_; }
    [[nodiscard]] const float* data() const { return data_; }
    [[nodiscard]] index size() const { return size_; }
    void clear() {
        if (size_ > 0) std::memset(data_, 0, bytes());
    }

  private:
    static constexpr std::align_val_t alignment{floats_per_line * sizeof(float)};
    [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(size_) * sizeof(float); }

    index size_ = 0;
    float* data_ = nullptr;
};

}  // namespace kiln::detail
