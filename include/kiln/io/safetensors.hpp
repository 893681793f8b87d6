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

#include <kiln/core/bytes.hpp>
#include <kiln/core/text.hpp>
#include <kiln/io/files.hpp>

/// The safetensors format: a little-endian u64, that many bytes of JSON, then the tensors' bytes with no gaps.
namespace kiln::detail {

static_assert(std::endian::native == std::endian::little, "kiln: weight files are read as they lie in memory");

inline constexpr std::uint64_t max_header_bytes = 100'000'000;

using text_map = std::map<std::string, std::string>;
using text_pairs = std::vector<std::pair<std::string, std::string>>;

/// IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
inline float from_f16(std::uint16_t bits) {
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t rebiased = (size << 13U) + (size >= 0x7c00U ? 0x7000'0000U : 0x3800'0000U);
    const std::uint32_t value =
        size < 0x400U ? std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F) : rebiased;
    return std::bit_cast<float>(value | ((bits & 0x8000U) << 16U));
}

/// The upper half of a float.
inline float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

struct tensor_to_write {
    std::string name;
    const char* type;
    std::vector<index> sizes;
    std::string_view bytes;
};

/// Wider types must come first, so that every tensor is aligned. Names and metadata must be UTF-8.
[[gnu::cold]] inline void write_safetensors(const std::filesystem::path& path,
                                            const std::vector<tensor_to_write>& tensors, const text_pairs& metadata) {
    std::string header = R"({"__metadata__":{)";
    for (const auto& [key, value] : metadata)
        header += fmt::format("{}{}:{}", header.back() == '{' ? "" : ",", json_string(key), json_string(value));
    header += '}';
    std::vector<std::string_view> pieces(2);
    std::size_t offset = 0;
    for (const tensor_to_write& tensor : tensors) {
        header += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", json_string(tensor.name),
                              tensor.type, list_text(tensor.sizes), offset, offset + tensor.bytes.size());
        offset += tensor.bytes.size();
        pieces.push_back(tensor.bytes);
    }
    header += '}';
    header.resize(round_up<std::size_t>(header.size(), 8), ' ');
    const std::uint64_t length = header.size();
    pieces[0] = bytes_of(&length, 1);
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
    [[gnu::cold]] explicit safetensors_reader(input_file file) : file_(std::move(file)) {
        std::uint64_t length = 0;
        constexpr auto prefix = static_cast<index>(sizeof length);
        file_.read(0, &length, sizeof length);
        // torch.save writes a zip archive, or before PyTorch 1.6 a pickle.
        if (bytes_of(&length, 1).starts_with("PK\x03\x04") || bytes_of(&length, 1).starts_with("\x80\x02\x8a\x0a"))
            fail(
                "{} is not a safetensors file, but looks like PyTorch's own format. Convert it with:\n{}", name(),
                R"py(python -c "import sys, torch, safetensors.torch as s; s.save_file({k: v.contiguous().clone() for k, v in torch.load(sys.argv[1], 'cpu', weights_only=True).items()}, sys.argv[2])" model.pth model.safetensors)py");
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

    /// A tensor that must have this type and these sizes, whose values fill `to`.
    template <class T>
    [[gnu::cold]] void read(const std::string& key, const std::string& type, const std::vector<index>& sizes,
                            std::span<T> to) const {
        const stored_tensor& tensor = at(key);
        if (tensor.sizes != sizes)
            fail("{}: tensor {} has the size {}, but the network needs {}", name(), key, list_text(tensor.sizes),
                 list_text(sizes));
        if (tensor.type != type)
            fail("{}: tensor {} has the type {}, but the network needs {}", name(), key, tensor.type, type);
        if (tensor.bytes.size() != static_cast<index>(to.size_bytes()))
            fail("{} is damaged: tensor {} has {} bytes, but its size needs {}", name(), key, tensor.bytes.size(),
                 to.size_bytes());
        file_.read(tensor.bytes.first, to.data(), to.size_bytes());
    }

    /// The same for F32, F16 or BF16.
    [[gnu::cold]] void read_floats(const std::string& key, const std::vector<index>& sizes, std::span<float> to) const {
        const std::string& type = at(key).type;
        if (type != "F16" && type != "BF16") return read(key, "F32", sizes, to);
        std::vector<std::uint16_t> halves(to.size());
        read(key, type, sizes, std::span(halves));
        std::transform(halves.begin(), halves.end(), to.begin(), type == "F16" ? from_f16 : from_bf16);
    }

    /// A tensor of one dimension, of any length.
    template <class T>
    [[nodiscard, gnu::cold]] std::vector<T> read_list(const std::string& key, const std::string& type) const {
        std::vector<T> values(static_cast<std::size_t>(at(key).bytes.size()) / sizeof(T));
        read(key, type, {std::ssize(values)}, std::span(values));
        return values;
    }

  private:
    [[nodiscard]] const stored_tensor& at(const std::string& key) const {
        const auto found = tensors_.find(key);
        if (found == tensors_.end()) fail("{} has no tensor {}", name(), key);
        return found->second;
    }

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
