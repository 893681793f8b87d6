#include <set>

#include <kiln/train/batch.hpp>

#include "support/checks.hpp"

using namespace kiln;

namespace {

template <class Value>
std::vector<Value> moved(const augmentation& limits, const shape& size, const std::vector<Value>& values, int draw) {
    std::vector<Value> result(values.size());
    detail::distortion{limits, size, detail::random_key{}[draw]}.move(values.data(), size, result.data());
    return result;
}

template <class Value>
std::set<std::vector<Value>> outcomes(const augmentation& limits, const shape& size, const std::vector<Value>& values) {
    std::set<std::vector<Value>> all;
    for (int draw = 0; draw < 100; ++draw) all.insert(moved(limits, size, values, draw));
    return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(augmenting)

BOOST_AUTO_TEST_CASE(flips_and_shifts_move_whole_pixels) {
    using floats = std::vector<float>;
    using results = std::set<floats>;
    BOOST_CHECK(outcomes({.flip_horizontal = true}, {2, 1, 2}, floats{1, 2, 3, 4}) ==
                (results{{1, 2, 3, 4}, {2, 1, 4, 3}}));
    BOOST_CHECK(outcomes({.flip_vertical = true}, {1, 2, 2}, floats{1, 2, 3, 4}) ==
                (results{{1, 2, 3, 4}, {3, 4, 1, 2}}));
    BOOST_CHECK(outcomes({.shift = 1}, {1, 1, 4}, floats{1, 2, 3, 4}) ==
                (results{{2, 1, 2, 3}, {1, 2, 3, 4}, {2, 3, 4, 3}}));
    BOOST_TEST(outcomes({.shift = 50}, {1, 1, 3}, std::vector{1, 2, 3}).size() == 4);
}

BOOST_AUTO_TEST_CASE(rotation_and_zoom_keep_to_their_limits) {
    // On a ramp along x, the slopes about the centre are cos(angle) / zoom and -sin(angle) / zoom.
    std::vector<float> ramp(std::size_t{9} * 15);
    for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<float>(i % 15);
    std::set<double> angles;
    std::set<double> zooms;
    for (const std::vector<float>& image : outcomes({.rotation = 10, .zoom = 0.2}, {1, 9, 15}, ramp)) {
        const float* centre = &image[(4 * 15) + 7];
        BOOST_TEST(*centre == 7, boost::test_tools::tolerance(1e-6F));
        angles.insert(std::atan2(centre[15] - 7, centre[1] - 7) * 180 / std::numbers::pi);
        zooms.insert(1 / std::hypot(centre[15] - 7, centre[1] - 7));
    }
    BOOST_TEST((*angles.begin() >= -10 && *angles.begin() < -9 && *angles.rbegin() > 9 && *angles.rbegin() <= 10));
    BOOST_TEST((*zooms.begin() >= 1 && *zooms.begin() < 1.02 && *zooms.rbegin() > 1.18 && *zooms.rbegin() <= 1.2));
    test::check_error([] { augmentation{.rotation = -1}.check(); }, {"rotation is -1"});
}

BOOST_AUTO_TEST_CASE(a_mask_moves_with_its_image_but_is_not_brightened) {
    constexpr shape size{1, 6, 8};
    const std::vector<int> labels = test::random_labels(5 * size.size(), 2, 1);
    std::vector<float> pixels(labels.size());
    std::ranges::transform(labels, pixels.begin(), [](int label) { return 0.5F * static_cast<float>(label); });
    const std::vector<detail::index> all{0, 1, 2, 3, 4};
    const auto augmented = [&](int threads) {
        detail::batch<int> some{size, {2, 6, 8}, size.size()};
        some.read(samples<float>{size, pixels, labels}, all, {});
        some.augment({.flip_horizontal = true, .shift = 2, .brightness = 0.5}, {}, all, threads);
        return some;
    };
    const auto some = augmented(1);
    std::set<float> greys;
    for (std::size_t i = 0; i < labels.size(); ++i) {
        BOOST_TEST((some.images()[i] > 0) == (some.targets()[i] == 1));
        if (some.images()[i] > 0) greys.insert(some.images()[i]);
    }
    BOOST_TEST((greys.size() == 5 && *greys.begin() >= 0.25F && *greys.rbegin() <= 0.75F));
    BOOST_TEST(!std::ranges::equal(some.targets(), labels));
    BOOST_TEST(std::ranges::equal(some.images(), augmented(3).images()));
}

BOOST_AUTO_TEST_SUITE_END()
