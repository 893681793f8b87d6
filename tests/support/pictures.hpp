#pragma once

#include <vector>

#include <kiln/images.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"

namespace test {

inline const kiln::image_options quietly{.log = nullptr};

struct picture_folder : scratch_folder {
    // NOLINTBEGIN(modernize-use-nodiscard): they return the whole path, which few callers need
    std::filesystem::path put(const std::filesystem::path& name, const cv::Mat& picture) const {
        std::filesystem::create_directories((folder / name).parent_path());
        BOOST_REQUIRE(cv::imwrite((folder / name).string(), picture));
        return folder / name;
    }
    std::filesystem::path put(const std::filesystem::path& name, int grey = 0) const {
        return put(name, cv::Mat{5, 7, CV_8U, cv::Scalar(grey)});
    }
    // NOLINTEND(modernize-use-nodiscard)
};

/// All of a set, with its pixels from 0 to 255.
template <kiln::data_set Set>
struct contents {
    std::vector<long> pixels;
    std::vector<typename Set::target> targets;

    explicit contents(const Set& set) {
        std::vector<float> image(static_cast<std::size_t>(set.image_shape().size()));
        std::vector<typename Set::target> own(static_cast<std::size_t>(set.targets_per_sample()));
        for (std::int64_t i = 0; i < set.size(); ++i) {
            set.read(i, image, own);
            for (const float value : image) pixels.push_back(std::lround(255 * value));
            targets.insert(targets.end(), own.begin(), own.end());
        }
    }
    bool operator==(const contents&) const = default;
};

}  // namespace test
