#pragma once

#include <kiln/core/shape.hpp>

namespace kiln {

/// What a network takes: `input<Channels, Height, Width>`, a signal `input<Channels, Length>`, or `input<Features>`.
template <int... Sizes>
struct input {};

namespace detail {

template <class T>
inline constexpr bool is_input = false;
template <int... Sizes>
inline constexpr bool is_input<input<Sizes...>> = sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3;

template <class T>
inline constexpr shape input_shape_of{};
template <int Features>
inline constexpr shape input_shape_of<input<Features>>{Features, 1, 1};
template <int Channels, int Length>
inline constexpr shape input_shape_of<input<Channels, Length>>{Channels, 1, Length};
template <int Channels, int Height, int Width>
inline constexpr shape input_shape_of<input<Channels, Height, Width>>{Channels, Height, Width};

}  // namespace detail

template <class T>
concept input_size = detail::is_input<T>;

}  // namespace kiln
