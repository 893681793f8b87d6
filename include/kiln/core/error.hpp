#pragma once

#include <stdexcept>
#include <string>

#include <fmt/format.h>

namespace kiln {

/// What kiln throws for every bad input. The message names the thing and the cause.
class error : public std::runtime_error {
  public:
    using std::runtime_error::runtime_error;
};

namespace detail {

template <class... Args>
[[noreturn, gnu::cold]] void fail(fmt::string_view format, const Args&... args) {
    throw error(fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace detail
}  // namespace kiln
