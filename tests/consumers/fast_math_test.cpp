// Compiled with -ffast-math, under which the compiler may assume that no number is NaN or infinite. It is a program of
// its own, so that the linker cannot give it functions that were compiled without.
#define BOOST_TEST_MODULE fast_math
#include <kiln/kiln.hpp>

#include "support/checks.hpp"

static_assert(__FINITE_MATH_ONLY__);

using namespace kiln;
using test::check_error;

namespace {

using small = network<input<1, 4, 4>, conv<2, kernel<1>>, relu, max_pool<2>, relu6, tanh_layer, flatten, linear<2>,
                      softmax, linear<2>>;

float from_bits(std::uint32_t bits) {
    const volatile std::uint32_t unknown = bits;
    return std::bit_cast<float>(std::uint32_t{unknown});
}
float not_a_number() { return from_bits(0x7fc0'0000); }

}  // namespace

BOOST_AUTO_TEST_CASE(a_step_that_is_not_finite_is_refused) {
    model<small> net{seed{1}};
    const std::string before = net.state().snapshot();
    trainer step{net, cross_entropy{}};
    for (const int frozen : {0, 1}) {  // then no gradient of the first layer gives the pixel away
        step.freeze_to(frozen);
        for (std::size_t pixel = 0; pixel < 32; ++pixel) {
            std::vector<float> images = test::random_floats(32, 1);
            images[pixel] = not_a_number();
            BOOST_CHECK_THROW(step(images, std::vector{0, 1}, 0.1), divergence);
        }
    }
    BOOST_CHECK(net.state().snapshot() == before);
}

BOOST_AUTO_TEST_CASE(nan_reaches_the_outputs_of_its_own_image) {
    predictor predict{model<small>{seed{1}}};
    for (const int count : {2, 32})
        for (std::size_t pixel = 0; pixel < 16; ++pixel) {
            std::vector<float> images = test::random_floats(std::int64_t{count} * 16, 1);
            std::vector<float> outputs(static_cast<std::size_t>(count) * 2);
            images[pixel] = not_a_number();
            predict(images, outputs);
            BOOST_TEST(!detail::all_finite(outputs.data(), 1));
            BOOST_TEST(detail::all_finite(outputs.data() + 2, 2));
        }
}

BOOST_AUTO_TEST_CASE(data_and_settings_that_are_not_finite_are_refused) {
    for (const float bad : {not_a_number(), from_bits(0x7f80'0000)}) {
        model<small> net{seed{1}};
        std::vector<float> pixels = test::random_floats(32, 1);
        const std::vector labels{0, 1};
        check_error([&] { trainer{net, cross_entropy{}}(pixels, labels, bad); }, {"the rate is"});
        check_error([&] { trainer(net, cross_entropy{}, adam{.momentum = bad}); }, {"momentum is"});
        check_error([&] { cross_entropy{.label_smoothing = bad}.check({2}); }, {"label_smoothing is"});
        check_error([&] { cross_entropy{.class_weights = {1, bad}}.check({2}); }, {"a class weight is"});
        check_error([&] { static_cast<void>(binary_cross_entropy::weight(&bad, {1})); }, {"a target is"});
        check_error([&] { static_cast<void>(mean_squared_error::weight(&bad, {1})); }, {"a target is"});
        check_error([&] { normalisation(bad, 1); }, {"must be finite"});
        check_error([&] { augmentation{.rotation = bad}.check(); }, {"rotation"});
        pixels[20] = bad;
        const samples<float> set{small::input_shape, pixels, labels};
        const split<samples<float>> data{set, set};
        check_error([&] { learner(net, data, cross_entropy{}, {.batch = 2}); },
                    {"sample 1: a pixel is NaN or infinite"});
    }
    check_error([] { adam{.eps = not_a_number()}.check(); }, {"eps is"});
}
