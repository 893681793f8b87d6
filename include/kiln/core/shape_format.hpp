#pragma once

#include <string>

#include <fmt/format.h>

#include <kiln/core/shape.hpp>

namespace kiln {

/// "8x14x14"
inline std::string to_string(const shape& size) {
    return fmt::format("{}x{}x{}", size.channels, size.height, size.width);
}

}  // namespace kiln
