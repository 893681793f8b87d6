#include "support/fixture.hpp"

#include <kiln/io/safetensors.hpp>

namespace test {

fixture::fixture(const std::string& name, const std::filesystem::path& folder) {
    const kiln::detail::safetensors_reader<> file{kiln::detail::input_file{folder / (name + ".safetensors")}};
    for (const auto& [key, tensor] : file.tensors()) {
        tensors_[key].resize(static_cast<std::size_t>(tensor.bytes.size()) / (tensor.type == "F32" ? 4 : 2));
        file.read_floats(key, tensor.sizes, tensors_[key]);
    }
}

std::vector<float> all_values(const kiln::detail::model_state& model) {
    std::vector<float> values;
    for_each_tensor(model.graph(),
                    [&](auto id) { values.insert(values.end(), model.tensor(id).begin(), model.tensor(id).end()); });
    return values;
}

}  // namespace test
