#pragma once

namespace kiln::detail {

/// A list that a constexpr variable can hold. Passing its capacity at compile time is a compile error.
template <class T, int Capacity>
struct fixed_list {
    T items[Capacity]{};
    int size = 0;

    constexpr void push(const T& item) { items[size++] = item; }
    [[nodiscard]] constexpr T& operator[](int i) { return items[i]; }
    [[nodiscard]] constexpr const T& operator[](int i) const { return items[i]; }
    [[nodiscard]] constexpr T& back() { return items[size - 1]; }
    [[nodiscard]] constexpr const T* begin() const { return items; }
    [[nodiscard]] constexpr const T* end() const { return items + size; }
};

}  // namespace kiln::detail
