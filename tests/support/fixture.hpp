#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <kiln/run/model_state.hpp>

namespace test {

inline const std::filesystem::path fixtures = KILN_TESTS "/pytorch/fixtures";

/// The float tensors of a file written by make_fixtures.py.
class fixture {
  public:
    explicit fixture(const std::string& name, const std::filesystem::path& folder = fixtures);

    [[nodiscard]] const std::vector<float>& operator[](const std::string& name) const { return tensors_.at(name); }
    [[nodiscard]] std::vector<int> labels(const std::string& name) const {
        return {(*this)[name].begin(), (*this)[name].end()};
    }

  private:
    std::map<std::string, std::vector<float>> tensors_;
};

/// All of a model's tensors, one after another.
std::vector<float> all_values(const kiln::detail::model_state& model);

}  // namespace test
