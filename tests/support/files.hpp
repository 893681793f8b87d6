#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

namespace test {

/// A fixture: a new, empty folder that goes when the test ends.
struct scratch_folder {
    std::filesystem::path folder;

    scratch_folder() {
        std::string pattern = (std::filesystem::temp_directory_path() / "kiln-test-XXXXXX").string();
        if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
        folder = pattern;
    }
    scratch_folder(const scratch_folder&) = delete;
    scratch_folder& operator=(const scratch_folder&) = delete;
    ~scratch_folder() {
        std::error_code ignored;
        std::filesystem::remove_all(folder, ignored);
    }
};

inline std::string read_file(const std::filesystem::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
    std::ofstream(path, std::ios::binary) << bytes;
}

/// Under `tests/run --fuzz`, a small file joins the corpus of the target in hand.
inline void offer_as_seed(const std::string& bytes) {
    const char* corpus = std::getenv("KILN_FUZZ_CORPUS");
    if (corpus != nullptr && bytes.size() < 16'000)
        write_file(std::filesystem::path(corpus) / std::to_string(std::hash<std::string>{}(bytes)), bytes);
}

}  // namespace test
