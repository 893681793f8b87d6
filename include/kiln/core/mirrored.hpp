#pragma once

#include <cstdio>
#include <exception>
#include <utility>

#include <kiln/core/function_ref.hpp>

namespace kiln::detail {

/// A value whose newest version may be elsewhere, on a GPU. It is fetched when it is next looked at. A value: copies
/// and moves are of the newest version, and are not mirrored.
template <class T>
class mirrored {
  public:
    /// Whoever has the mirror. It must call `release` before it dies.
    struct holder {
        function_ref<void(T&)> fetch;
    };

    mirrored() = default;
    mirrored(T value) : value_(std::move(value)) {}
    // NOLINTNEXTLINE(bugprone-copy-constructor-mutates-argument): reading only brings the host's copy up to date
    mirrored(const mirrored& other) : value_(other.read()) {}
    mirrored(mirrored&& other) noexcept {
        if (other.holder_ != nullptr) other.release(*other.holder_);
        value_ = std::move(other.value_);
    }
    mirrored& operator=(mirrored other) noexcept {
        value_ = std::move(other.value_);
        holder_ = nullptr;
        is_behind_ = false;
        return *this;
    }
    ~mirrored() = default;

    [[nodiscard]] const T& read() const {
        if (is_behind_) {
            holder_->fetch(value_);
            is_behind_ = false;
        }
        return value_;
    }
    /// The mirror no longer counts.
    T& write() {
        if (holder_ != nullptr) {
            static_cast<void>(read());
            holder_ = nullptr;
        }
        return value_;
    }

    /// If not, the holder must copy the value before it changes its mirror.
    [[nodiscard]] bool is_with(const holder& keeper) const { return holder_ == &keeper; }
    /// Says that this holder's mirror is changing.
    void leave_to(const holder& keeper) {
        holder_ = &keeper;
        is_behind_ = true;
    }
    /// For destructors and moves, which cannot throw. If the last fetch fails, the value stays as it was last seen.
    void release(const holder& keeper) noexcept {
        if (!is_with(keeper)) return;
        holder_ = nullptr;
        try {
            if (std::exchange(is_behind_, false)) keeper.fetch(value_);
        } catch (const std::exception& cause) {
            std::fprintf(stderr, "kiln: the last steps of training are lost: %s\n", cause.what());
        }
    }

  private:
    mutable T value_{};
    const holder* holder_ = nullptr;
    mutable bool is_behind_ = false;
};

}  // namespace kiln::detail
