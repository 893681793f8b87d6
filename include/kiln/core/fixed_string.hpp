#pragma once

#include <cstddef>

namespace kiln {

/// A string literal as a template argument.
template <std::size_t Size>
struct fixed_string {
    char text[Size]{};

    constexpr fixed_string(const char (&literal)[Size]) {
        for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
    }
};

}  // namespace kiln
