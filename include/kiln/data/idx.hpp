#pragma once

#include <algorithm>
#include <array>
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
#include <kiln/core/finite.hpp>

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
double big_endian_value(const unsigned char* bytes) {
    static_assert(std::endian::native == std::endian::little);
    std::array<unsigned char, sizeof(T)> reversed{};
    std::reverse_copy(bytes, bytes + sizeof(T), reversed.begin());
    return static_cast<double>(std::bit_cast<T>(reversed));
}

struct idx_type {
    unsigned char code;
    int bytes;
    double (*decode)(const unsigned char*);
};

inline constexpr idx_type idx_types[] = {
    {0x08, 1, big_endian_value<std::uint8_t>}, {0x09, 1, big_endian_value<std::int8_t>},
    {0x0B, 2, big_endian_value<std::int16_t>}, {0x0C, 4, big_endian_value<std::int32_t>},
    {0x0D, 4, big_endian_value<float>},        {0x0E, 8, big_endian_value<double>},
};

struct idx_header {
    idx_type type{};
    std::vector<index> sizes;
    index count = 1;
};

[[gnu::cold]] inline idx_header read_idx_header(gzip_reader& file) {
    unsigned char word[4]{};
    const auto read_word = [&] {
        if (file.read(word, sizeof word) < sizeof word)
            fail("{} is cut off: it ends before its header does", file.name());
    };
    read_word();
    if (word[0] != 0 || word[1] != 0) fail("{} is not an IDX file: it does not start with two zero bytes", file.name());
    idx_header header;
    for (const idx_type& type : idx_types)
        if (type.code == word[2]) header.type = type;
    if (header.type.bytes == 0) fail("{} is not an IDX file: {:#04x} is not one of its types", file.name(), word[2]);
    for (int rank = word[3]; rank > 0; --rank) {
        read_word();
        const double size = big_endian_value<std::uint32_t>(word);
        if (static_cast<double>(header.count) * size > max_idx_values)
            fail("{} claims more than the limit of {} values", file.name(), max_idx_values);
        header.count *= header.sizes.emplace_back(static_cast<index>(size));
    }
    return header;
}

/// Beyond this many, memory grows with what the file holds, not what it claims. Gzipped MNIST has 5 values to a byte.
inline index believable_values(const std::filesystem::path& path) {
    std::error_code status;
    const std::uintmax_t bytes = std::filesystem::file_size(path, status);
    return status ? 0 : 8 * static_cast<index>(std::min<std::uintmax_t>(bytes, 1U << 23U));
}

template <class T>
T convert_idx_value(double value, const std::string& file) {
    using limits = std::numeric_limits<T>;
    const bool fits = !is_nan(value) && value >= static_cast<double>(limits::lowest()) &&
                      value < static_cast<double>(limits::max()) + 1;
    if (std::is_integral_v<T> && !(fits && static_cast<double>(static_cast<T>(value)) == value))
        fail("{} holds the value {}, where whole numbers from {} to {} are expected", file, value, +limits::lowest(),
             +limits::max());
    return static_cast<T>(value);
}

}  // namespace detail

/// Reads an IDX file of any type, gzipped or not, as values of type T. A value that an integer T cannot hold is an
/// error.
template <idx_value T>
[[gnu::cold]] idx_array<T> read_idx(const std::filesystem::path& path) {
    constexpr detail::index piece = 1 << 16;
    detail::gzip_reader file{path};
    const auto [type, sizes, count] = detail::read_idx_header(file);
    std::vector<T> values;
    values.reserve(static_cast<std::size_t>(std::min(count, detail::believable_values(path))));
    std::vector<unsigned char> bytes(static_cast<std::size_t>(piece * type.bytes));
    while (std::ssize(values) < count) {
        const auto wanted = static_cast<std::size_t>(std::min(piece, count - std::ssize(values)) * type.bytes);
        const std::size_t got = file.read(bytes.data(), wanted);
        if (got < wanted)
            detail::fail("{} is cut off: its header promises {} values, and it holds {}", file.name(), count,
                         values.size() + (got / type.bytes));
        if (std::is_same_v<T, std::uint8_t> && type.code == 0x08) {
            values.insert(values.end(), bytes.data(), bytes.data() + got);
        } else {
            for (std::size_t at = 0; at < got; at += type.bytes)
                values.push_back(detail::convert_idx_value<T>(type.decode(&bytes[at]), file.name()));
        }
    }
    if (file.read(bytes.data(), 1) > 0)
        detail::fail("{} goes on after the {} values that its header promises", file.name(), count);
    return {sizes, std::move(values)};
}

}  // namespace kiln
