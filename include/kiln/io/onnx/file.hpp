#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <onnx/onnx_pb.h>

#include <kiln/io/safetensors.hpp>

/// An ONNX file and its tensors. Every size that it claims is checked before anything of that size is allocated.
namespace kiln::detail::from_onnx {

namespace proto = ::ONNX_NAMESPACE;
using sizes = std::vector<index>;

inline constexpr index max_file_bytes = 2'147'483'647;  // protobuf's
inline constexpr index max_values = 2'147'483'647;      // in one tensor
inline constexpr std::size_t max_rank = 8;

/// Text from a file in quotes, as one short line of printable ASCII: safe in a message and in a `//` comment.
inline std::string quote(std::string_view text) {
    constexpr std::size_t longest = 100;
    std::string line = "\"";
    for (const char letter : text.substr(0, longest)) {
        const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?';
        line += is_plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
    return line + (text.size() > longest ? "...\"" : "\"");
}

/// The product of the sizes, within the limits. `what` names their owner.
inline index count_of(const sizes& all, std::string_view what) {
    if (all.size() > max_rank) fail("{} has {} axes, and the limit is {}", what, all.size(), max_rank);
    index count = 1;
    for (const index size : all) {
        if (size < 0) fail("{} claims the negative size {}", what, list_text(all));
        if (size > max_values || count * size > max_values)
            fail("{} claims the size {}, and the limit is {} values", what, list_text(all), max_values);
        count *= size;
    }
    return count;
}

inline std::string type_name(int type) {
    return proto::TensorProto::DataType_IsValid(type) ? std::string(proto::TensorProto::DataType_Name(type))
                                                      : std::to_string(type);
}

class model_file {
  public:
    explicit model_file(const std::filesystem::path& path) : sources_{path} {
        const input_file file{path};
        if (file.size() > max_file_bytes) fail("it has {} bytes, and the limit is {}", file.size(), max_file_bytes);
        std::string bytes(static_cast<std::size_t>(file.size()), '\0');
        file.read(0, bytes.data(), bytes.size());
        if (!model_.ParseFromString(bytes) || !model_.has_graph()) fail("it is not an ONNX file, or it is cut off");
        folder_ = std::filesystem::canonical(std::filesystem::absolute(path).parent_path());
    }

    [[nodiscard]] const proto::ModelProto& model() const { return model_; }

    /// The model's own file, and those of the external tensors checked so far.
    [[nodiscard]] const std::set<std::filesystem::path>& sources() const { return sources_; }

    /// The tensor's sizes, once its data is known to be as large as they say.
    sizes check(const proto::TensorProto& tensor) {
        sizes all{tensor.dims().begin(), tensor.dims().end()};
        const index count = count_of(all, title(tensor));
        const index needed = count * bytes_per_value(tensor);
        index present = 0;
        if (is_external(tensor)) {
            const external_data data = locate(tensor);
            sources_.insert(data.path);
            present = data.length < 0 ? std::min(data.available, needed) : data.length;
        } else if (tensor.has_raw_data()) {
            present = std::ssize(tensor.raw_data());
        } else {
            present = with_list(tensor, [](const auto& list) { return index{list.size()}; }) * bytes_per_value(tensor);
        }
        if (present != needed)
            fail("{} has {} bytes, but its size {} needs {}", title(tensor), present, list_text(all), needed);
        return all;
    }

    /// The values of a tensor that passed `check`.
    template <std::floating_point Number>
    [[nodiscard]] std::vector<Number> read(const proto::TensorProto& tensor) const {
        if (!is_external(tensor) && !tensor.has_raw_data())
            return with_list(tensor, [](const auto& list) { return std::vector<Number>(list.begin(), list.end()); });
        switch (tensor.data_type()) {
            case proto::TensorProto::FLOAT: return read_raw<float, Number>(tensor);
            case proto::TensorProto::DOUBLE: return read_raw<double, Number>(tensor);
            case proto::TensorProto::INT64: return read_raw<std::int64_t, Number>(tensor);
            case proto::TensorProto::INT32: return read_raw<std::int32_t, Number>(tensor);
            default: return read_raw<std::uint8_t, Number>(tensor);
        }
    }

  private:
    struct external_data {
        std::filesystem::path path;
        index offset = 0;
        index length = -1;    // if not given
        index available = 0;  // from the offset to the file's end
    };

    static std::string title(const proto::TensorProto& tensor) { return "tensor " + quote(tensor.name()); }
    static bool is_external(const proto::TensorProto& tensor) {
        return tensor.data_location() == proto::TensorProto::EXTERNAL;
    }

    static index bytes_per_value(const proto::TensorProto& tensor) {
        switch (tensor.data_type()) {
            case proto::TensorProto::BOOL: return 1;
            case proto::TensorProto::FLOAT:
            case proto::TensorProto::INT32: return 4;
            case proto::TensorProto::DOUBLE:
            case proto::TensorProto::INT64: return 8;
            default:
                fail("{} has the type {}, and kiln computes in FLOAT", title(tensor), type_name(tensor.data_type()));
        }
    }

    /// Visits the field that holds this type's values when they are not raw bytes.
    template <std::invocable<const google::protobuf::RepeatedField<float>&> Visitor>
    static std::invoke_result_t<Visitor, const google::protobuf::RepeatedField<float>&> with_list(
        const proto::TensorProto& tensor, Visitor visit) {
        switch (tensor.data_type()) {
            case proto::TensorProto::FLOAT: return visit(tensor.float_data());
            case proto::TensorProto::DOUBLE: return visit(tensor.double_data());
            case proto::TensorProto::INT64: return visit(tensor.int64_data());
            default: return visit(tensor.int32_data());
        }
    }

    [[nodiscard]] external_data locate(const proto::TensorProto& tensor) const {
        external_data data;
        std::string location;
        for (const auto& entry : tensor.external_data()) {
            const std::string& text = entry.value();
            if (entry.key() == "location") location = text;
            if (entry.key() != "offset" && entry.key() != "length") continue;
            index& number = entry.key() == "offset" ? data.offset : data.length;
            const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
            if (problem != std::errc{} || end != text.data() + text.size() || number < 0)
                fail("{} has the {} {}, which is not a count", title(tensor), entry.key(), quote(text));
        }
        std::error_code ignored;  // the path is then empty, which is outside
        data.path = std::filesystem::weakly_canonical(folder_ / location, ignored);
        const auto outside = std::mismatch(folder_.begin(), folder_.end(), data.path.begin(), data.path.end()).first;
        if (outside != folder_.end() || location.contains('\0'))
            fail("{} is kept in {}, which is outside the model's folder", title(tensor), quote(location));
        if (!std::filesystem::is_regular_file(data.path, ignored))
            fail("{} is kept in {}, which is missing or not a regular file", title(tensor), quote(location));
        const auto size = static_cast<index>(std::filesystem::file_size(data.path));
        data.available = size - data.offset;
        if (data.available < std::max<index>(data.length, 0))
            fail("{} ends beyond the {} bytes of {}", title(tensor), size, quote(location));
        return data;
    }

    template <class Stored, std::floating_point Number>
    [[nodiscard]] std::vector<Number> read_raw(const proto::TensorProto& tensor) const {
        std::vector<Stored> values(count_of({tensor.dims().begin(), tensor.dims().end()}, title(tensor)));
        if (values.empty()) return {};
        if (is_external(tensor)) {
            const external_data data = locate(tensor);
            input_file{data.path}.read(data.offset, values.data(), values.size() * sizeof(Stored));
        } else {
            std::memcpy(values.data(), tensor.raw_data().data(), values.size() * sizeof(Stored));
        }
        return {values.begin(), values.end()};
    }

    proto::ModelProto model_;
    std::filesystem::path folder_;
    std::set<std::filesystem::path> sources_;
};

}  // namespace kiln::detail::from_onnx
