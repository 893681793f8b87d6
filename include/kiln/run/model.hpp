#pragma once

#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <kiln/core/fixed_string.hpp>
#include <kiln/net/network.hpp>
#include <kiln/run/model_state.hpp>

namespace kiln {
namespace detail {

template <class Net, fixed_string Name>
inline constexpr tensor_id tensor_called = find_tensor(graph_of<Net>, Name.text);

/// A class that raises an error if the network has no such tensor.
template <class Net, fixed_string Name>
using tensor_verdict = std::conditional_t<is_valid<Net> && (tensor_called<Net, Name>.node < 0),
                                          no_parameter_has_this_name<called<Name>>, no_error>;

}  // namespace detail

/// A network's weights, running statistics, preparation of the input and class names. A value: a copy is a separate
/// model.
template <network_type Net>
class model : detail::checked<Net> {
  public:
    explicit model(seed from = {}) : state_(detail::graph_of<Net>) { state_.initialise(from); }
    explicit model(detail::model_state state) : state_(std::move(state)) {}

    /// A copy of a model of the same layers at another input size: see `with_input`.
    template <network_type Other>
        requires std::is_same_v<typename detail::description_for<Other>::body,
                                typename detail::description_for<Net>::body>
    explicit model(const model<Other>& other) : state_(detail::graph_of<Net>) {
        state_.adopt(other.state());
    }

    /// One tensor, under PyTorch's name and in its layout: `parameter<"0.0.weight">()`.
    template <fixed_string Name>
    [[nodiscard]] std::span<float> parameter() {
        [[maybe_unused]] constexpr auto checked = sizeof(detail::tensor_verdict<Net, Name>);
        return state_.tensor(detail::tensor_called<Net, Name>);
    }
    template <fixed_string Name>
    [[nodiscard]] std::span<const float> parameter() const {
        [[maybe_unused]] constexpr auto checked = sizeof(detail::tensor_verdict<Net, Name>);
        return state_.tensor(detail::tensor_called<Net, Name>);
    }

    /// Empty in a new model: its input is then used as it is, and a `learner` will measure one.
    [[nodiscard]] const std::optional<normalisation>& input_normalisation() const {
        return state_.input_normalisation();
    }
    void set_normalisation(normalisation chosen) { state_.set_normalisation(std::move(chosen)); }

    /// How pictures are fitted to the input, and what the outputs mean. A `learner` takes both from its data.
    [[nodiscard]] const preprocessing& image_preprocessing() const { return state_.image_preprocessing(); }
    void set_preprocessing(const preprocessing& chosen) { state_.set_preprocessing(chosen); }
    [[nodiscard]] const class_list& classes() const { return state_.classes(); }
    void set_classes(class_list chosen) { state_.set_classes(std::move(chosen)); }

    /// For kiln's own use.
    [[nodiscard]] detail::model_state& state() { return state_; }
    [[nodiscard]] const detail::model_state& state() const { return state_; }

  private:
    detail::model_state state_;
};

}  // namespace kiln
