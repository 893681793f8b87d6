#include <kiln/tensor.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/reference.hpp"

using namespace kiln;
using test::relative_error;

namespace {

template <int Channels, int Height, int Width>
tensor<Channels, Height, Width> random_tensor(int seed) {
    return tensor<Channels, Height, Width>{test::random_floats(std::int64_t{Channels} * Height * Width, seed)};
}

/// What the reference gives for a network of one convolution with these weights.
template <class Net>
test::doubles by_reference(std::span<const float> images, std::span<const float> weights) {
    detail::model_state model{detail::graph_of<Net>};
    std::ranges::copy(weights, model.tensor({0, detail::tensor_role::weight}).begin());
    return test::reference{model}.forwards(images, false);
}

template <class... Options>
void check_convolve() {
    const auto image = random_tensor<3, 9, 37>(1);
    const auto deep = random_tensor<3, 3, 2>(2);
    const auto thin = random_tensor<1, 3, 2>(3);
    using layer = conv<1, kernel<3, 2>, Options...>;
    const tensor summed = convolve<Options...>(image, deep);
    const tensor each = convolve<Options...>(image, thin);
    BOOST_TEST(relative_error(summed.values(),
                              by_reference<network<input<3, 9, 37>, layer>>(image.values(), deep.values())) < 1e-6);
    BOOST_TEST(relative_error(each.values(),
                              by_reference<network<input<1, 9, 37>, layer>>(image.values(), thin.values())) < 1e-6);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tensors)

BOOST_AUTO_TEST_CASE(convolve_with_any_stride_and_padding) {
    check_convolve<>();
    check_convolve<stride<2, 3>, pad<2, 1>>();
    check_convolve<pad_same>();
    check_convolve<dilation<2>, pad<1>>();
}

BOOST_AUTO_TEST_CASE(an_expression_runs_with_no_temporary) {
    const auto image = random_tensor<1, 28, 28>(1);
    const tensor<1, 3, 3> top_edge{-1, -1, -1, 0, 0, 0, 1, 1, 1};
    const tensor<1, 3, 3> left_edge{-1, 0, 1, -1, 0, 1, -1, 0, 1};
    tensor<1, 26, 26> edges;
    const auto run = [&] { edges = sqrt(square(convolve(image, top_edge)) + square(convolve(image, left_edge))); };
    BOOST_TEST(test::allocations_in(run).calls == 1);  // the result

    using net = network<input<1, 28, 28>, conv<1>>;
    test::doubles expected = by_reference<net>(image.values(), top_edge.values());
    const test::doubles left = by_reference<net>(image.values(), left_edge.values());
    for (std::size_t i = 0; i < left.size(); ++i) expected[i] = std::hypot(expected[i], left[i]);
    BOOST_TEST(relative_error(edges.values(), expected) < 1e-6);
    static_assert(decltype(tensor{convolve<stride<2>>(image, top_edge)})::dimensions == shape{1, 13, 13});
}

BOOST_AUTO_TEST_CASE(temporaries_and_the_target_may_appear_in_an_expression) {
    tensor<1, 1, 3> row{1, 2, 4};
    const auto lazy =
        select(row > 1, convolve<pad<0, 1>>(row, tensor<1, 1, 3>{1, 0, 1}), -row) * tensor<1, 1, 3>{1, 2, 3};
    row = lazy;
    BOOST_TEST(row.values() == (std::vector<float>{-1, 10, 6}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(the_wrong_number_of_values) {
    test::check_error([] { return tensor<1, 2, 2>{1, 2, 3}; }, {"1x2x2", "4 values, not 3"});
}

BOOST_AUTO_TEST_SUITE_END()
