#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>

namespace kiln::detail {

struct file_closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

/// A regular file, or its bytes in memory, read at any offset.
class input_file {
  public:
    explicit input_file(const std::filesystem::path& path)
        : name_(path.string()), file_(std::fopen(path.c_str(), "rb")) {
        struct stat status{};
        if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail("cannot open {}: {}", name_, std::strerror(errno));
        if (!S_ISREG(status.st_mode)) fail("cannot read {}: it is not a regular file", name_);
        size_ = status.st_size;
    }

    explicit input_file(std::span<const std::byte> bytes, std::string name = "the file in memory")
        : name_(std::move(name)), memory_(bytes.data()), size_(std::ssize(bytes)) {}

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] index size() const { return size_; }

    void read(index offset, void* to, std::size_t bytes) const {
        if (static_cast<index>(bytes) > size_ - offset) fail("cannot read {}: it is cut off", name_);
        if (!file_) {
            std::copy_n(memory_ + offset, bytes, static_cast<std::byte*>(to));
        } else if (fseeko(file_.get(), offset, SEEK_SET) != 0 || std::fread(to, 1, bytes, file_.get()) != bytes) {
            fail("cannot read {}: {}", name_, std::feof(file_.get()) != 0 ? "it is cut off" : std::strerror(errno));
        }
    }

    [[nodiscard]] std::string read_all(index limit) const {
        if (size_ > limit) fail("{} has {} bytes, and the limit is {}", name_, size_, limit);
        std::string bytes(static_cast<std::size_t>(size_), '\0');
        read(0, bytes.data(), bytes.size());
        return bytes;
    }

  private:
    std::string name_;
    file_handle file_;
    const std::byte* memory_ = nullptr;
    index size_ = 0;
};

/// Makes the folder if it is missing, and throws unless `contents` can be written in it.
[[gnu::cold]] inline void prepare_folder(const std::filesystem::path& folder, const char* contents) {
    std::error_code status;
    std::filesystem::create_directories(folder, status);
    if (status || access(folder.c_str(), W_OK) != 0)
        fail("cannot write {} in {}: {}", contents, folder.string(), status ? status.message() : std::strerror(errno));
}

/// So that a wrong path is found before training, not after it.
[[gnu::cold]] inline void require_writable(const std::filesystem::path& file, const char* contents) {
    std::error_code ignored;
    if (!file.has_filename() || is_directory(file, ignored))
        fail("cannot write {} {:?}: it needs the name of a file", contents, file.string());
    if (access((absolute(file).parent_path() / ".").c_str(), W_OK) != 0)
        fail("cannot write {} {}: {}", contents, file.string(), std::strerror(errno));
}

/// Writes a new file beside the old one, then renames it: whatever happens, the path holds one or the other, whole.
/// A link is followed, and the old file's permissions are kept.
[[gnu::cold]] inline void replace_file(const std::filesystem::path& path, std::span<const std::string_view> pieces) {
    std::error_code ignored;  // opening the file will fail for the same cause
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(path, ignored);
    const std::string target = (resolved.empty() ? path : resolved).string();
    struct stat old{};
    const bool replaces = stat(target.c_str(), &old) == 0;
    if (replaces && !S_ISREG(old.st_mode)) fail("cannot write {}: it is not a regular file", path.string());

    std::string temporary;
    file_handle file;
    for (int attempt = 0; !file; ++attempt) {
        temporary = fmt::format("{}.{}-{}.tmp", target, getpid(), attempt);
        file.reset(std::fopen(temporary.c_str(), "wbx"));
        if (!file && errno != EEXIST) fail("cannot write {}: {}", path.string(), std::strerror(errno));
    }
    bool written = !replaces || fchmod(fileno(file.get()), old.st_mode & 0777U) == 0;
    for (const std::string_view piece : pieces)
        written = written && std::fwrite(piece.data(), 1, piece.size(), file.get()) == piece.size();
    written = written && std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0;
    if (!written || std::rename(temporary.c_str(), target.c_str()) != 0) {
        const int cause = errno;
        std::remove(temporary.c_str());
        fail("cannot write {}: {}", path.string(), std::strerror(cause));
    }
}

/// What `replace_file` left of this path when its process was killed. Nobody else may be writing it.
[[gnu::cold]] inline void remove_unfinished_files(const std::filesystem::path& path) {
    std::error_code ignored;  // they only take up room
    for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), ignored))
        if (entry.path().extension() == ".tmp" && entry.path().stem().stem() == path.filename())
            std::filesystem::remove(entry, ignored);
}

}  // namespace kiln::detail
