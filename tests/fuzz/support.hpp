#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <kiln/core/error.hpp>

#include "../support/files.hpp"

namespace fuzz {

/// Each target defines this: it gives the bytes to its reader.
void read(const std::string& input);

/// A folder that lasts as long as the program.
inline const std::filesystem::path& folder() {
    static const test::scratch_folder scratch;
    return scratch.folder;
}

inline std::filesystem::path file_of(const std::filesystem::path& name, const std::string& bytes) {
    test::write_file(folder() / name, bytes);
    return folder() / name;
}

/// A reader may succeed or throw kiln::error. Any other exception ends the program, which libFuzzer reports.
template <class Reader>
void attempt(Reader reader) {
    try {
        reader();
    } catch (const kiln::error&) {
        return;
    }
}

}  // namespace fuzz
