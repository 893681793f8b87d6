#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <kiln/images/listing.hpp>

/// One folder for each class.
namespace kiln {
namespace detail {

enum class split_role : std::uint8_t { none, train, valid, test };

inline split_role role_of(const std::filesystem::path& folder) {
    const std::string name = lower_case(folder.filename().string());
    if (name == "train" || name == "training") return split_role::train;
    if (name == "valid" || name == "val" || name == "validation") return split_role::valid;
    return name == "test" || name == "testing" ? split_role::test : split_role::none;
}

/// An empty path if there is none.
inline std::filesystem::path find_split(const folder_contents& top, split_role role) {
    std::filesystem::path found;
    for (const std::filesystem::path& folder : top.folders) {
        if (role_of(folder) != role) continue;
        if (!found.empty()) fail("there are both {} and {}; keep one", found.string(), folder.string());
        found = folder;
    }
    return found;
}

inline bool has_folders(const std::filesystem::path& folder) {
    return !folder.empty() && !folder_contents{folder}.folders.empty();
}

inline void add_class_folders(const std::filesystem::path& parent, bool validates, image_list& list) {
    const folder_contents contents{parent};
    if (!contents.images.empty())
        fail("{} has no class: it is not in a class's folder. If a table has the labels, use read_label_table",
             contents.images[0].string());
    if (contents.folders.empty()) fail("{} has no folders; it needs one for each class", parent.string());
    for (const std::filesystem::path& folder : contents.folders) {
        const std::string name = folder.filename().string();
        if (utf8_length(name) < name.size()) fail("the name of the folder {:?} is not UTF-8", folder.string());
        if (!validates) list.class_names.push_back(name);
        const auto known = std::lower_bound(list.class_names.begin(), list.class_names.end(), name);
        if (known == list.class_names.end() || *known != name)
            fail("{} is a class that no training image has", folder.string());
        const folder_contents members{folder};
        for (const std::filesystem::path& inner : members.folders)
            if (!image_index{inner}.all().empty())
                fail("{} has images, but lies within the class {}; a class's images must be in its own folder",
                     inner.string(), name);
        if (members.images.empty()) fail("the class {} is empty: it has no image files", folder.string());
        for (const std::filesystem::path& image : members.images)
            list.images.push_back({image, {static_cast<int>(known - list.class_names.begin())}, validates});
    }
}

}  // namespace detail

/// Class folders, alone or under `train` and `valid`. Classes are in the order of their names' bytes, as in fastai.
inline image_list list_image_folder(const std::filesystem::path& root) {
    using enum detail::split_role;
    const detail::folder_contents top{root};
    const std::filesystem::path training = find_split(top, train);
    image_list list;
    // Among other classes, "train" may be the vehicle.
    const bool has_only_splits = std::none_of(top.folders.begin(), top.folders.end(),
                                              [](const auto& each) { return detail::role_of(each) == none; });
    const bool has_more_splits = !find_split(top, valid).empty() || !find_split(top, test).empty();
    if (training.empty() || !(has_only_splits || has_more_splits || detail::has_folders(training))) {
        detail::add_class_folders(root, false, list);
        return list;
    }
    detail::add_class_folders(training, false, list);
    std::filesystem::path validation = find_split(top, valid);
    // A competition's test images have no classes.
    if (validation.empty() && detail::has_folders(find_split(top, test))) validation = find_split(top, test);
    list.is_split = !validation.empty();
    if (list.is_split) detail::add_class_folders(validation, true, list);
    return list;
}

}  // namespace kiln
