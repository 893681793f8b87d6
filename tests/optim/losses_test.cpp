#include <kiln/optim/losses.hpp>
#include <kiln/train/metrics.hpp>

#include "support/checks.hpp"
#include "support/fixture.hpp"

using namespace kiln;

namespace {

constexpr shape features{24, 1, 1};
constexpr shape map{4, 2, 3};

struct from_pytorch {
    test::fixture expected{"losses"};

    template <class Loss>
    void check(const std::string& name, const Loss& loss, const std::vector<typename Loss::target>& targets,
               shape output) const {
        const double factor = 1 / detail::total_weight(loss, targets, output);
        std::vector<float> gradient(expected["x"].size());
        double sum = 0;
        for (std::int64_t i = 0; i < 6; ++i)
            sum += loss.sum(&expected["x"][i * 24], &targets[i * Loss::targets_per_sample(output)], output,
                            static_cast<float>(factor), &gradient[i * 24]);
        BOOST_TEST(sum * factor == double{expected[name][0]}, boost::test_tools::tolerance(1e-6));
        BOOST_TEST(test::relative_error(gradient, expected[name + ".gradient"]) < 1e-6, name);
    }

    [[nodiscard]] double number(const std::string& name) const { return expected[name][0]; }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(losses, from_pytorch)

BOOST_AUTO_TEST_CASE(values_and_gradients) {
    const std::vector<float>& weights = expected["weights"];
    check("plain", cross_entropy{}, expected.labels("labels"), features);
    check("smoothed", cross_entropy{.label_smoothing = 0.1}, expected.labels("labels"), features);
    check("weighted", cross_entropy{.label_smoothing = 0.2, .class_weights = weights}, expected.labels("labels"),
          features);
    check("pixels",
          pixel_cross_entropy{
              .ignore = 255, .label_smoothing = 0.1, .class_weights = {weights.begin(), weights.begin() + 4}},
          expected.labels("pixel_labels"), map);
    check("binary", binary_cross_entropy{}, expected["shares"], features);
    check("squared", mean_squared_error{}, expected["shares"], map);
}

BOOST_AUTO_TEST_CASE(metrics, *boost::unit_test::tolerance(1e-6)) {
    BOOST_TEST(score(accuracy_multi{}, expected["x"], expected["tags"], features) == number("accuracy_multi"));
    BOOST_TEST(score(f_beta{.beta = 2, .threshold = 0.2}, expected["x"], expected["tags"], features) == number("f2"));
    BOOST_TEST(score(accuracy{.ignore = 255}, expected["x"], expected.labels("pixel_labels"), map) ==
               number("pixel_accuracy"));
    test::check_error([&] { score(accuracy{}, expected["x"], std::vector<int>(5), features); },
                      {"144 outputs", "5 targets"});
}

BOOST_AUTO_TEST_CASE(logits_near_2400_give_a_finite_loss) {
    const float logits[] = {2400, -2400, 2399};
    const int label = 1;
    const float tags[] = {0, 1, 1};
    float gradient[3];
    BOOST_TEST(cross_entropy{}.sum(logits, &label, {3}, 1, gradient) == 4800 + std::log1p(std::exp(-1.0)),
               boost::test_tools::tolerance(1e-6));
    BOOST_TEST(gradient[1] == -1);
    BOOST_TEST(binary_cross_entropy::sum(logits, tags, {3}, 1, gradient) == 4800);
    BOOST_TEST(gradient[1] == -1);
}

BOOST_AUTO_TEST_CASE(bad_settings_and_targets) {
    using test::check_error;
    check_error([] { cross_entropy{.label_smoothing = 1.5}.check(features); }, {"label_smoothing is 1.5"});
    check_error([] { cross_entropy{.class_weights = {1, 2}}.check(features); }, {"2 class_weights", "24 classes"});
    check_error([] { cross_entropy{.class_weights = {1, -2}}.check({2}); }, {"weight is -2"});
    check_error([] { detail::total_weight(pixel_cross_entropy{}, std::vector{0, 1, 255, 1}, {2, 1, 2}); },
                {"sample 1", "label is 255"});
    check_error([] { detail::total_weight(binary_cross_entropy{}, std::vector{0.0F, 2.0F}, {1}); },
                {"sample 1", "target is 2"});
    check_error([] { detail::total_weight(mean_squared_error{}, std::vector{NAN}, {1}); }, {"sample 0", "NaN"});
}

BOOST_AUTO_TEST_SUITE_END()
