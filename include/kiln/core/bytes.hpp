#pragma once

#include <string_view>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>

/// Numbers as the bytes that they are in memory.
namespace kiln::detail {

template <class T>
std::string_view bytes_of(const T* values, index count) {
    return {reinterpret_cast<const char*>(values), static_cast<std::size_t>(count) * sizeof(T)};
}

/// Moves the front of what a callback saved into `values`.
template <class T>
void take_bytes(std::string_view& bytes, T* values, index count) {
    const std::size_t size = bytes_of(values, count).size();
    if (bytes.size() < size) fail("a checkpoint is damaged: what a callback saved is cut off");
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(values), size));
}

}  // namespace kiln::detail
