#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kiln/core/error.hpp>
#include <kiln/core/text.hpp>

/// Which files are images, and which class each has.
namespace kiln {

struct listed_image {
    std::filesystem::path path;
    std::vector<int> labels;
    bool validates = false;
};

/// Images and their classes, before any is decoded.
struct image_list {
    std::vector<listed_image> images;
    std::vector<std::string> class_names;
    bool is_split = false;  // whether the files say which images validate
};

namespace detail {

/// Some are formats that OpenCV may not read, so that such photos are reported rather than left out in silence.
inline bool has_image_extension(const std::filesystem::path& path) {
    constexpr std::array<std::string_view, 19> known{".avif", ".bmp",  ".gif", ".heic", ".heif", ".jfif", ".jp2",
                                                     ".jpe",  ".jpeg", ".jpg", ".jxl",  ".pbm",  ".pgm",  ".png",
                                                     ".pnm",  ".ppm",  ".tif", ".tiff", ".webp"};
    return std::find(known.begin(), known.end(), lower_case(path.extension().string())) != known.end();
}

/// In the order of their names, without what systems and tools leave lying about.
struct folder_contents {
    std::vector<std::filesystem::path> folders;
    std::vector<std::filesystem::path> images;

    explicit folder_contents(const std::filesystem::path& folder) {
        std::error_code status;
        for (std::filesystem::directory_iterator entry{folder, status};
             !status && entry != std::filesystem::directory_iterator{}; entry.increment(status)) {
            const std::string name = entry->path().filename().string();
            if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "__pycache__") continue;
            std::error_code broken_link;  // reported when the image is opened
            if (entry->is_directory(broken_link)) {
                folders.push_back(entry->path());
            } else if (has_image_extension(name)) {
                images.push_back(entry->path());
            }
        }
        if (status) fail("cannot read the folder {}: {}", folder.string(), status.message());
        const auto by_name = [](const auto& a, const auto& b) { return a.native() < b.native(); };
        std::sort(folders.begin(), folders.end(), by_name);
        std::sort(images.begin(), images.end(), by_name);
    }
};

/// The images in a folder and below it, under their relative paths both with and without the extension.
class image_index {
  public:
    explicit image_index(const std::filesystem::path& folder) : folder_(folder) {
        std::vector<std::filesystem::path> above;
        add(folder, {}, above);
    }

    [[nodiscard]] const std::map<std::string, std::filesystem::path>& all() const { return whole_; }

    /// Windows's backslashes are understood.
    [[nodiscard]] const std::filesystem::path& find(std::string name) const {
        std::replace(name.begin(), name.end(), '\\', '/');
        name = std::filesystem::path(name).lexically_normal().string();
        if (const auto found = whole_.find(name); found != whole_.end()) return found->second;
        const auto [first, last] = by_stem_.equal_range(name);
        const bool is_ascii = std::all_of(name.begin(), name.end(), [](unsigned char byte) { return byte < 128; });
        if (first == last)
            fail("there is no image {:?} in {}{}", name, folder_.string(),
                 is_ascii ? ""
                          : ". Names must match byte for byte, and macOS stores a letter and its accent apart (NFD)");
        if (std::next(first) != last)
            fail("{:?} could be {} or {}", name, first->second.string(), std::next(first)->second.string());
        return first->second;
    }

  private:
    void add(const std::filesystem::path& folder, const std::filesystem::path& relative,
             std::vector<std::filesystem::path>& above) {
        const folder_contents contents{folder};
        if (std::any_of(above.begin(), above.end(),
                        [&](const auto& outer) { return std::filesystem::equivalent(outer, folder); }))
            return;  // a link that leads in a circle
        for (const std::filesystem::path& image : contents.images) {
            whole_.emplace((relative / image.filename()).string(), image);
            by_stem_.emplace((relative / image.stem()).string(), image);
        }
        above.push_back(folder);
        for (const std::filesystem::path& inner : contents.folders) add(inner, relative / inner.filename(), above);
        above.pop_back();
    }

    std::filesystem::path folder_;
    std::map<std::string, std::filesystem::path> whole_;
    std::multimap<std::string, std::filesystem::path> by_stem_;
};

}  // namespace detail

/// Only the images that have one of these classes, which are numbered anew in this order.
inline image_list keep_classes(const image_list& all, const std::vector<std::string>& names) {
    std::vector<int> renumbered(all.class_names.size(), -1);
    for (int label = 0; const std::string& name : names) {
        const auto found = std::find(all.class_names.begin(), all.class_names.end(), name);
        if (found == all.class_names.end())
            detail::fail("cannot keep the class {:?}: there is none of that name", name);
        int& number = renumbered[static_cast<std::size_t>(found - all.class_names.begin())];
        if (number >= 0) detail::fail("the class {:?} is listed twice", name);
        number = label++;
    }
    image_list kept{{}, names, all.is_split};
    for (listed_image image : all.images) {
        for (int& label : image.labels) label = renumbered.at(static_cast<std::size_t>(label));
        std::erase(image.labels, -1);
        if (!image.labels.empty()) kept.images.push_back(std::move(image));
    }
    return kept;
}

}  // namespace kiln
