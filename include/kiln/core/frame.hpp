#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <kiln/core/preprocessing.hpp>

namespace kiln {

/// The bytes of one pixel, in order. Alpha is ignored.
enum class pixel_format : std::uint8_t { grey, grey_alpha, rgb, rgba, bgr, bgra };

/// A view of a picture's bytes, such as a camera's. The format has no default: red and blue swapped would go unnoticed.
class frame {
  public:
    frame(std::span<const std::uint8_t> bytes, int height, int width, std::int64_t row_stride, pixel_format format,
          std::optional<fitting> fit = {})
        : bytes_(bytes.data()), height_(height), width_(width), row_stride_(row_stride), format_(format), fit_(fit) {
        if (height < 1 || width < 1) detail::fail("a frame of {}x{} pixels is empty", height, width);
        const std::int64_t row = std::int64_t{width} * pixel_bytes();
        if (row_stride < row)
            detail::fail("a frame's row stride is {} bytes, but a row of {} pixels takes {}", row_stride, width, row);
        if (std::ssize(bytes) < row || (std::ssize(bytes) - row) / row_stride < height - 1)
            detail::fail("a frame has {} bytes, too few for {} rows that are {} bytes apart", bytes.size(), height,
                         row_stride);
    }

    [[nodiscard]] int height() const { return height_; }
    [[nodiscard]] int width() const { return width_; }
    /// If it has none, the model's applies.
    [[nodiscard]] std::optional<fitting> fit() const { return fit_; }
    [[nodiscard]] const std::uint8_t* row(std::int64_t y) const { return bytes_ + (y * row_stride_); }

    [[nodiscard]] bool is_grey() const { return format_ == pixel_format::grey || format_ == pixel_format::grey_alpha; }
    [[nodiscard]] bool has_blue_first() const { return format_ == pixel_format::bgr || format_ == pixel_format::bgra; }
    [[nodiscard]] int pixel_bytes() const {
        const bool has_alpha =
            format_ == pixel_format::grey_alpha || format_ == pixel_format::rgba || format_ == pixel_format::bgra;
        return (is_grey() ? 1 : 3) + (has_alpha ? 1 : 0);
    }

  private:
    const std::uint8_t* bytes_;
    int height_;
    int width_;
    std::int64_t row_stride_;
    pixel_format format_;
    std::optional<fitting> fit_;
};

}  // namespace kiln
