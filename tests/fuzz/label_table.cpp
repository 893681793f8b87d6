// An input is a table that names the images of a small folder.
#include <kiln/images/label_table.hpp>

#include "support.hpp"

namespace {

/// Nothing is decoded, so the files are empty. "twin" could be either of two.
std::filesystem::path folder_of_images() {
    std::filesystem::create_directories(fuzz::folder() / "images/sub");
    for (const std::string name : {"a.png", "b.png", "c.jpg", "d.JPG", "twin.png", "twin.jpg", "sub/e.png", "é.png"})
        fuzz::file_of("images/" + name, "");
    return fuzz::folder() / "images";
}

}  // namespace

void fuzz::read(const std::string& input) {
    static const std::filesystem::path images = folder_of_images();
    const std::filesystem::path table = file_of("labels.csv", input);
    attempt([&] { kiln::read_label_table(table, images, kiln::labelling::single); });
    attempt([&] { kiln::read_label_table(table, images, kiln::labelling::multi); });
    attempt([&] { kiln::read_label_table(table, images, kiln::labelling::multi, {"Photo", "Kind"}); });
}
