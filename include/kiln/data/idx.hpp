#pragma once

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <limits>
#include <memory>
#include <type_traits>
#include <vector>

#include <zlib.h>

#include <kiln/core/arithmetic.hpp>
#include <kiln/core/error.hpp>

namespace kiln {

template <class T>
concept idx_value = std::is_arithmetic_v<T>;

template <idx_value T>
struct idx_array {
    std::vector<std::int64_t> sizes;
    std::vector<T> values;
};

/// An IDX file that claims more values than this is refused.
inline constexpr std::int64_t max_idx_values = std::int64_t{1} << 34U;

namespace detail {

/// Reads a file, through gunzip if it is gzipped.
class gzip_reader {
  public:
    explicit gzip_reader(const std::filesystem::path& path) : name_(path.string()), file_(gzopen(path.c_str(), "rb")) {
        if (!file_) fail("cannot open {}: {}", name_, std::strerror(errno));
    }

    [[nodiscard]] const std::string& name() const { return name_; }

    /// Fewer bytes than asked for only at the end of the file.
    std::size_t read(void* to, std::size_t bytes) {
        const std::size_t got = gzfread(to, 1, bytes, file_.get());
        int status = Z_OK;
        const char* message = gzerror(file_.get(), &status);  // it starts with the path
        if (status == Z_BUF_ERROR) fail("{} is cut off: its gzip stream ends early", name_);
        if (status != Z_OK) fail("cannot read {}", message);
        return got;
    }

  private:
    struct closer {
        void operator()(gzFile file) const { gzclose(file); }
    };

    std::string name_;
    std::unique_ptr<gzFile_s, closer> file_;
};

template <class T>
T from_big_endian(T value) {
    static_assert(std::endian::native == std::endian::little);
    auto* bytes = reinterpret_cast<unsigned char*>(&value);
    std::reverse(bytes, bytes + sizeof(T));
    return value;
}

/// Memory grows with what the file really holds, not with what it claims.
template <class Stored, class T>
void read_idx_values(gzip_reader& file, index count, std::vector<T>& values) {
    constexpr index piece = 1 << 16;
    constexpr index trusted = 1 << 26;
    std::vector<Stored> stored(piece);
    values.reserve(static_cast<std::size_t>(std::min(count, trusted)));
    for (index done = 0; done < count; done += piece) {
        stored.resize(static_cast<std::size_t>(std::min(piece, count - done)));
        const std::size_t got = file.read(stored.data(), stored.size() * sizeof(Stored)) / sizeof(Stored);
        if (got < stored.size()) fail("{} is cut off: its header promises {} values, and it holds {}", file.name(), count, values.size() + got);
        for (Stored& value : stored) {
            value = from_big_endian(value);
            if constexpr (std::is_integral_v<T> && !std::is_same_v<T, Stored>) {
                const auto exact = static_cast<double>(value);
                if (!(exact >= static_cast<double>(std::numeric_limits<T>::min()) && exact < static_cast<double>(std::numeric_limits<T>::max()) + 1) || static_cast<double>(static_cast<T>(value)) != exact)
                    fail("{} holds the value {}, where whole numbers from {} to {} are expected", file.name(), exact, +std::numeric_limits<T>::min(), +std::numeric_limits<T>::max());
            }
        }
        values.insert(values.end(), stored.begin(), stored.end());
    }
}

}  // namespace detail

/// Reads an IDX file of any type, gzipped or not, as values of type T. A value that an integer T cannot hold is an error.
template <idx_value T>
[[gnu::cold]] idx_array<T> read_idx(const std::filesystem::path& path) {
    using detail::fail;
    detail::gzip_reader file{path};
    unsigned char magic[4]{};
    if (file.read(magic, sizeof magic) < sizeof magic) fail("{} is cut off: it ends before its header does", file.name());
    if (magic[0] != 0 || magic[1] != 0) fail("{} is not an IDX file: it does not start with two zero bytes", file.name());
    idx_array<T> array;
    double count = 1;
    for (int axis = 0; axis < magic[3]; ++axis) {
        std::uint32_t size = 0;
        if (file.read(&size, sizeof size) < sizeof size) fail("{} is cut off: it ends before its header does", file.name());
        array.sizes.push_back(detail::from_big_endian(size));
        count *= static_cast<double>(array.sizes.back());
        if (count > max_idx_values) fail("{} claims more than the limit of {} values", file.name(), max_idx_values);
    }
    const auto values = static_cast<detail::index>(count);
    switch (magic[2]) {
        // clang-format off
        case 0x08: detail::read_idx_values<std::uint8_t>(file, values, array.values); break;
        case 0x09: detail::read_idx_values<std::int8_t>(file, values, array.values); break;
        case 0x0B: detail::read_idx_values<std::int16_t>(file, values, array.values); break;
        case 0x0C: detail::read_idx_values<std::int32_t>(file, values, array.values); break;
        case 0x0D: detail::read_idx_values<float>(file, values, array.values); break;
        case 0x0E: detail::read_idx_values<double>(file, values, array.values); break;
        // clang-format on
        default:
            fail("{} is not an IDX file: {:#04x} is not one of its types", file.name(), magic[2]);
    }
    if (file.read(magic, 1) > 0) fail("{} goes on after the {} values that its header promises", file.name(), values);
    return array;
}

}  // namespace kiln
