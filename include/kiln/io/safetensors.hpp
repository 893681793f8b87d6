#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <kiln/io/files.hpp>

/// The safetensors format: a little-endian u64, that many bytes of JSON, then the tensors' bytes with no gaps.
namespace kiln::detail {

static_assert(std::endian::native == std::endian::little, "kiln: weight files are read as they lie in memory");

inline constexpr std::uint64_t max_header_bytes = 100'000'000;

using text_map = std::map<std::string, std::string>;

/// "[8, 1, 5, 5]"
template <class Number>
[[gnu::cold]] std::string list_text(const std::vector<Number>& numbers) {
    std::string text = "[";
    for (const Number number : numbers) text += fmt::format("{}{}", text.size() > 1 ? ", " : "", number);
    return text + "]";
}

struct tensor_to_write {
    std::string name;
    const char* type;
    std::vector<index> sizes;
    std::string_view bytes;
};

/// Wider types must come first, so that every tensor is aligned. Names and metadata must be printable ASCII and
/// newlines, which fmt quotes as JSON does: that spares every program that saves the compiling of a JSON writer.
[[gnu::cold]] inline void write_safetensors(const std::filesystem::path& path,
                                            const std::vector<tensor_to_write>& tensors,
                                            const std::vector<std::pair<std::string, std::string>>& metadata) {
    std::string header = R"({"__metadata__":{)";
    for (const auto& [key, value] : metadata)
        header += fmt::format("{}{:?}:{:?}", header.back() == '{' ? "" : ",", key, value);
    header += '}';
    std::vector<std::string_view> pieces(2);
    std::size_t offset = 0;
    for (const tensor_to_write& tensor : tensors) {
        header += fmt::format(R"(,{:?}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", tensor.name, tensor.type,
                              list_text(tensor.sizes), offset, offset + tensor.bytes.size());
        offset += tensor.bytes.size();
        pieces.push_back(tensor.bytes);
    }
    header += '}';
    header.resize(round_up<std::size_t>(header.size(), 8), ' ');
    const std::uint64_t length = header.size();
    pieces[0] = {reinterpret_cast<const char*>(&length), sizeof length};
    pieces[1] = header;
    replace_file(path, pieces);
}

struct stored_tensor {
    std::string type;
    std::vector<index> sizes;
    range bytes;  // in the file
};

/// A file whose header has been read, and whose tensors are known to tile its data. A template only so that a program
/// that loads nothing does not compile a JSON parser.
template <class Json = nlohmann::json>
class safetensors_reader {
  public:
    [[gnu::cold]] explicit safetensors_reader(const std::filesystem::path& path) : file_(path) {
        std::uint64_t length = 0;
        constexpr auto prefix = static_cast<index>(sizeof length);
        file_.read(0, &length, sizeof length);
        if (length > max_header_bytes)
            fail("{} is not a safetensors file: it claims a header of {} bytes, and the limit is {}", name(), length,
                 max_header_bytes);
        const index data_start = prefix + static_cast<index>(length);
        if (data_start > file_.size())
            fail("{} is cut off: its header needs {} bytes, and the file has {}", name(), data_start, file_.size());
        std::string header(length, '\0');
        file_.read(prefix, header.data(), header.size());
        parse(header, data_start);
        check_tiling(data_start);
    }

    [[nodiscard]] const std::string& name() const { return file_.name(); }
    [[nodiscard]] const text_map& metadata() const { return metadata_; }
    [[nodiscard]] const std::map<std::string, stored_tensor>& tensors() const { return tensors_; }
    void read(const stored_tensor& tensor, void* to) const {
        file_.read(tensor.bytes.first, to, static_cast<std::size_t>(tensor.bytes.size()));
    }

  private:
    [[nodiscard, gnu::cold]] std::vector<index> counts(const Json& list, const std::string& tensor) const {
        std::vector<index> numbers;
        for (const Json& number : list.template get_ref<const typename Json::array_t&>()) {
            if (!number.is_number_unsigned() || number.template get<std::uint64_t>() >> 62U != 0)
                fail("{} is damaged: tensor {} has a size or offset that is not a count", name(), tensor);
            numbers.push_back(number.template get<index>());
        }
        return numbers;
    }

    [[gnu::cold]] void parse(const std::string& header, index data_start) {
        try {
            const Json entries = Json::parse(header);
            for (const auto& [key, entry] : entries.template get_ref<const typename Json::object_t&>()) {
                if (key == "__metadata__") {
                    if (!entry.is_null()) entry.get_to(metadata_);
                    continue;
                }
                const std::vector<index> ends = counts(entry.at("data_offsets"), key);
                if (ends.size() != 2 || ends[0] > ends[1])
                    fail("{} is damaged: tensor {} has the offsets {}", name(), key, list_text(ends));
                tensors_[key] = {entry.at("dtype").template get<std::string>(),
                                 counts(entry.at("shape"), key),
                                 {data_start + ends[0], data_start + ends[1]}};
            }
        } catch (const typename Json::exception& bad_json) {
            fail("{} is not a safetensors file: its header is not as the format says: {:.200}", name(),
                 bad_json.what());
        }
    }

    [[gnu::cold]] void check_tiling(index data_start) const {
        std::multimap<std::pair<index, index>, const std::string*> in_order;
        for (const auto& [key, tensor] : tensors_) in_order.insert({{tensor.bytes.first, tensor.bytes.last}, &key});
        index end = data_start;
        for (const auto& [bytes, key] : in_order) {
            if (bytes.first != end)
                fail("{} is damaged: tensor {} starts at byte {}, but what comes before it ends at {}", name(), *key,
                     bytes.first, end);
            end = bytes.second;
            if (end > file_.size())
                fail("{} is cut off: tensor {} ends at byte {}, and the file has {}", name(), *key, end, file_.size());
        }
        if (end != file_.size())
            fail("{} is damaged: its tensors end at byte {}, and the file has {}", name(), end, file_.size());
    }

    input_file file_;
    text_map metadata_;
    std::map<std::string, stored_tensor> tensors_;
};

}  // namespace kiln::detail
