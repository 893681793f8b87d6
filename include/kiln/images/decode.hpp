#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

#include <kiln/cpu/resize.hpp>
#include <kiln/io/files.hpp>

/// From an image file or a `cv::Mat` to a network's input. Training and prediction both come through here.
namespace kiln {

/// OpenCV itself refuses a header that claims more than 2^30 pixels, or 2^20 along a side.
inline constexpr std::int64_t max_image_bytes = std::int64_t{1} << 30U;

/// A view of a matrix of bytes, which by OpenCV's custom is grey, BGR or BGRA.
inline frame as_frame(const cv::Mat& picture) {
    const int channels = picture.channels();
    if (picture.empty() || picture.dims != 2 || picture.depth() != CV_8U || channels == 2 || channels > 4)
        detail::fail("a cv::Mat must be CV_8UC1, CV_8UC3 or CV_8UC4, but this one is {}",
                     picture.empty() ? "empty" : cv::typeToString(picture.type()));
    const pixel_format colour = channels == 3 ? pixel_format::bgr : pixel_format::bgra;
    return {{picture.data, picture.dataend},
            picture.rows,
            picture.cols,
            static_cast<std::int64_t>(picture.step[0]),
            channels == 1 ? pixel_format::grey : colour};
}

namespace detail {

/// OpenCV makes up the rest of a JPEG that ends early. Segments have lengths up to the first scan; in scans, the two
/// bytes of the end marker cannot occur by chance.
inline bool is_cut_off_jpeg(std::string_view bytes) {
    if (!bytes.starts_with("\xff\xd8")) return false;
    const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<unsigned char>(bytes[at]); };
    std::size_t at = 2;
    while (at + 4 <= bytes.size() && byte(at) == 0xff && byte(at + 1) != 0xda)
        at += byte(at + 1) == 0xff ? 1 : 2 + (256 * byte(at + 2)) + byte(at + 3);
    return bytes.find("\xff\xd9", at) == std::string_view::npos;
}

/// Turned by its EXIF tag, and without alpha.
inline cv::Mat decode_image(const std::filesystem::path& path, int flags = cv::IMREAD_ANYCOLOR) {
    std::string bytes = input_file{path}.read_all(max_image_bytes);
    if (bytes.empty() || is_cut_off_jpeg(bytes)) fail("{} is {}", path.string(), bytes.empty() ? "empty" : "cut off");
    try {
        cv::Mat picture = cv::imdecode(cv::Mat{1, static_cast<int>(bytes.size()), CV_8U, bytes.data()}, flags);
        if (!picture.empty()) return picture;
    } catch (const cv::Exception& refusal) {
        fail("{} is damaged, or is past the limit of 2^30 pixels: OpenCV says {}", path.string(), refusal.err);
    }
    fail("{} is damaged, or is not in a format that OpenCV reads", path.string());
}

inline void require_picture_shape(const shape& size) {
    if ((size.channels != 1 && size.channels != 3) || size.height < 1 || size.width < 1)
        fail("pictures need an input of 1 or 3 channels, but this one is {}x{}x{}", size.channels, size.height,
             size.width);
}

}  // namespace detail

namespace cpu::inline KILN_ISA {

/// [channel][row][column], rounded to bytes, which is how training sets hold them. `name` is for errors.
inline void fit_picture(const cv::Mat& picture, const std::string& name, const shape& size, const preprocessing& how,
                        std::uint8_t* pixels) {
    std::vector<float> values(static_cast<std::size_t>(size.size()));
    try {
        resize<1024>(as_frame(picture), size, how, values.data());
    } catch (const error& unfit) {
        detail::fail("{}: {}", name, unfit.what());
    }
    std::transform(values.begin(), values.end(), pixels,
                   [](float value) { return static_cast<std::uint8_t>(std::lrint(255 * value)); });
}

}  // namespace cpu::inline KILN_ISA
}  // namespace kiln
