#pragma once

#include <kiln/core/shape.hpp>

namespace kiln {
namespace detail {

/// Bits, so that a layer can list what it takes. A layer takes each at most once.
namespace takes {
inline constexpr unsigned kernel = 1U << 0U;
inline constexpr unsigned stride = 1U << 1U;
inline constexpr unsigned pad = 1U << 2U;
inline constexpr unsigned pad_same = 1U << 3U;
inline constexpr unsigned dilation = 1U << 4U;
inline constexpr unsigned groups = 1U << 5U;
inline constexpr unsigned no_bias = 1U << 6U;
inline constexpr unsigned output_pad = 1U << 7U;
inline constexpr unsigned ceil_mode = 1U << 8U;
inline constexpr unsigned width = 1U << 9U;
inline constexpr unsigned bilinear = 1U << 10U;
inline constexpr unsigned eps = 1U << 11U;
inline constexpr unsigned momentum = 1U << 12U;
}  // namespace takes

/// What a layer's options come to. The defaults are a convolution's and batchnorm's.
struct settings {
    unsigned given = 0;  // bits of `takes`
    size2d kernel{3, 3};
    size2d stride{1, 1};
    size2d pad{0, 0};
    size2d dilation{1, 1};
    size2d output_pad{0, 0};
    int groups = 1;
    bool depthwise = false;
    double eps = 1e-5;
    double momentum = 0.1;

    [[nodiscard]] constexpr bool has(unsigned option) const { return (given & option) != 0; }
};

template <unsigned Kind>
struct flag_option {
    static constexpr unsigned kind = Kind;
    static constexpr void set(settings& /*chosen*/) {}
};

template <unsigned Kind, auto Member, auto Value>
struct value_option {
    static constexpr unsigned kind = Kind;
    static constexpr void set(settings& chosen) { chosen.*Member = Value; }
};

template <class T>
concept option = requires(settings chosen) { T::set(chosen); };

}  // namespace detail

template <int Height, int Width = Height>
struct kernel : detail::value_option<detail::takes::kernel, &detail::settings::kernel, size2d{Height, Width}> {};

template <int Height, int Width = Height>
struct stride : detail::value_option<detail::takes::stride, &detail::settings::stride, size2d{Height, Width}> {};

template <int Height, int Width = Height>
struct pad : detail::value_option<detail::takes::pad, &detail::settings::pad, size2d{Height, Width}> {};

template <int Height, int Width = Height>
struct dilation : detail::value_option<detail::takes::dilation, &detail::settings::dilation, size2d{Height, Width}> {};

/// Rows and columns that `conv_transpose` adds after its output: PyTorch's `output_padding`.
template <int Height, int Width = Height>
struct output_pad
    : detail::value_option<detail::takes::output_pad, &detail::settings::output_pad, size2d{Height, Width}> {};

template <int Count>
struct groups : detail::value_option<detail::takes::groups, &detail::settings::groups, Count> {};

/// One group for each input channel.
struct depthwise : detail::value_option<detail::takes::groups, &detail::settings::depthwise, true> {};

template <auto Value>
struct eps : detail::value_option<detail::takes::eps, &detail::settings::eps, static_cast<double>(Value)> {};

template <auto Value>
struct momentum
    : detail::value_option<detail::takes::momentum, &detail::settings::momentum, static_cast<double>(Value)> {};

/// The width of a pool's window, where it differs from the height.
template <int Width>
struct width {
    static constexpr unsigned kind = detail::takes::width;
    static constexpr void set(detail::settings& chosen) { chosen.kernel.width = Width; }
};

/// Pads so that the output is as large as the input. An odd row or column goes after.
struct pad_same : detail::flag_option<detail::takes::pad_same> {};
struct no_bias : detail::flag_option<detail::takes::no_bias> {};
struct ceil_mode : detail::flag_option<detail::takes::ceil_mode> {};
struct bilinear : detail::flag_option<detail::takes::bilinear> {};

}  // namespace kiln
