#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <kiln/core/finite.hpp>
#include <kiln/core/text.hpp>
#include <kiln/data/data_set.hpp>
#include <kiln/images/decode.hpp>
#include <kiln/run/loss_check.hpp>
#include <kiln/run/predictor.hpp>

namespace kiln {

struct guess {
    int label = 0;
    std::string name;  // the label's number, if the model has no names
    float probability = 0;
};

namespace detail {

inline void to_probabilities(labelling labels, std::vector<float>& logits) {
    const float largest = *std::max_element(logits.begin(), logits.end());
    float total = 0;
    for (float& value : logits)
        total += value = labels == labelling::single ? std::exp(value - largest) : 1 / (1 + std::exp(-value));
    if (labels == labelling::single)
        for (float& value : logits) value /= total;
}

}  // namespace detail

inline namespace KILN_ISA {

/// From a picture to class names and probabilities, the likeliest first. One call at a time.
template <network_type Net>
class classifier {
  public:
    explicit classifier(const model<Net>& net, predictor_options options = {})
        : predict_(net, options), classes_(net.classes()), preprocessing_(net.image_preprocessing()) {
        static_assert(graph.output().pixels() == 1,
                      "kiln: a classifier needs a network with one output for each class.");
        detail::require_picture_shape(graph.input);
        if (classes_.labels == labelling::unknown && gives_logits)
            detail::fail(
                "the model does not say whether one class is right or several. Tell it: net.set_classes({{names, "
                "labelling::single}}), or labelling::multi");
    }

    std::vector<guess> operator()(const std::filesystem::path& image) {
        return classify(detail::decode_image(image), image.string());
    }
    std::vector<guess> operator()(const std::same_as<cv::Mat> auto& picture) {
        return classify(picture, "the picture");
    }

  private:
    static constexpr detail::graph_view graph = detail::graph_of<Net>;
    static constexpr bool gives_logits = !detail::last_computing_layer(graph).gives_probabilities;

    std::vector<guess> classify(const cv::Mat& picture, const std::string& name) {
        std::vector<std::uint8_t> pixels(graph.input.size());
        std::vector<float> image(pixels.size());
        std::vector<float> outputs(graph.output().size());
        cpu::fit_picture(picture, name, graph.input, preprocessing_, pixels.data());
        detail::read_pixels(pixels.data(), image);
        predict_(image, outputs);
        if (!detail::all_finite(outputs.data(), std::ssize(outputs)))
            detail::fail("{}: the model's outputs are NaN or infinite", name);
        if (gives_logits) detail::to_probabilities(classes_.labels, outputs);
        std::vector<guess> guesses(outputs.size());
        for (std::size_t i = 0; i < outputs.size(); ++i)
            guesses[i] = {static_cast<int>(i), detail::name_or_number(classes_.names, static_cast<int>(i)), outputs[i]};
        std::sort(guesses.begin(), guesses.end(), [](const guess& a, const guess& b) {
            return std::pair{b.probability, a.label} < std::pair{a.probability, b.label};
        });
        return guesses;
    }

    predictor<Net> predict_;
    class_list classes_;
    preprocessing preprocessing_;
};

}  // namespace KILN_ISA
}  // namespace kiln
