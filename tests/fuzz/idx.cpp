// An input is one IDX file, or a file of images, a separator and a file of labels.
#include <kiln/data/mnist.hpp>

#include "support.hpp"

namespace {

/// A mutated gzip stream seldom keeps its checksum, so the input is also compressed here.
std::filesystem::path gzipped(const std::string& bytes) {
    std::filesystem::path path = fuzz::folder() / "gzipped";
    gzFile file = gzopen(path.c_str(), "wb1");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return path;
}

void read_as_mnist(const std::string& images, const std::string& labels) {
    for (const std::string set : {"train", "t10k"}) {
        fuzz::file_of(set + "-images-idx3-ubyte", images);
        fuzz::file_of(set + "-labels-idx1-ubyte", labels);
    }
    fuzz::attempt([] { kiln::load_mnist(fuzz::folder()); });
}

}  // namespace

void fuzz::read(const std::string& input) {
    constexpr std::string_view separator = "LABELS";
    if (const std::size_t at = input.find(separator); at != std::string::npos)
        return read_as_mnist(input.substr(0, at), input.substr(at + separator.size()));
    const std::filesystem::path path = file_of("plain", input);
    attempt([&] { kiln::read_idx<std::uint8_t>(path); });
    attempt([&] { kiln::read_idx<std::int64_t>(path); });
    attempt([&] { kiln::read_idx<float>(gzipped(input)); });
}
