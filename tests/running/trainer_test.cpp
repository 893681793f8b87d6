#include <algorithm>

#include <kiln/predict.hpp>
#include <kiln/run/trainer.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::all_values;
using test::check_error;

namespace {

template <class Input>
using classifier = network<Input, conv<5, stride<2>, pad<1>>, silu, batchnorm<>, dropout<0.2>, adaptive_avg_pool<1>,
                           conv<3, kernel<1>>, batchnorm<>, flatten>;
using small = classifier<input<2, 6, 5>>;

struct batch_of_29 {
    std::vector<float> images = test::random_floats(29 * small::input_shape.size(), 1);
    std::vector<int> labels = test::random_labels(29, 3, 2);
    model<small> net{seed{1}};

    [[nodiscard]] std::vector<float> trained(int threads, int from = 1) const {
        model<small> copy{seed{from}};
        trainer step{copy, cross_entropy{}, sgd{}, {.threads = threads}};
        for (int i = 0; i < 5; ++i) step(images, labels, 0.1);
        return all_values(copy.state());
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(training, batch_of_29)

BOOST_AUTO_TEST_CASE(gradients_match_finite_differences) {
    const auto loss_of = [&](model<small> copy) { return trainer{copy, cross_entropy{}}(images, labels, 0); };
    model<small> measured = net;
    trainer step{measured, cross_entropy{}};
    step(images, labels, 0);
    std::vector<float> derived;
    std::vector<float> differences;
    for_each_tensor(net.state().graph(), [&](detail::tensor_id id) {
        for (std::size_t i = 0; is_trained(id.role) && i < net.state().tensor(id).size(); ++i) {
            constexpr float h = 2e-3F;
            model<small> up = net;
            model<small> down = net;
            up.state().tensor(id)[i] += h;
            down.state().tensor(id)[i] -= h;
            differences.push_back((loss_of(up) - loss_of(down)) / (2 * h));
            derived.push_back(step.engine().gradient(id)[i]);
        }
    });
    BOOST_TEST(test::relative_error(derived, differences) < 2e-3);  // a float loss, over 2h, is good to about 3e-5
}

BOOST_AUTO_TEST_CASE(the_same_seed_and_threads_give_the_same_bits) {
    BOOST_CHECK(trained(3) == trained(3));
    BOOST_CHECK(trained(3) != trained(3, 2));
    BOOST_TEST(test::relative_error(trained(1), trained(3)) < 1e-5);

    // Inside a parallel region OpenMP grants a single thread.
    std::vector<float> nested;
#pragma omp parallel num_threads(2)
#pragma omp single
    nested = trained(3);
    BOOST_CHECK(nested == trained(3));
}

BOOST_AUTO_TEST_CASE(steps_and_predictions_allocate_nothing) {
    trainer step{net, cross_entropy{}, adam{}, {.threads = 2}};
    predictor predict{net, {.threads = 2}};
    std::vector<float> logits(labels.size() * 3);
    step(images, labels, 1e-3);
    BOOST_TEST(test::allocations_in([&] {
                   step(images, labels, 1e-3);
                   step(std::span(images).first(300), std::span(labels).first(5), 1e-3);
                   predict(images, logits);
               }).calls == 0);
}

BOOST_AUTO_TEST_CASE(inference_bytes_is_what_a_predictor_allocates) {
    using large = network<input<3, 64, 64>, conv<32>, relu, batchnorm<>, flatten, linear<3>>;
    static_assert(inference_bytes<large> > 4 * large::parameter_count);
    const model<large> weights;
    const std::int64_t allocated = test::allocations_in([&] { return predictor{weights, {.threads = 1}}; }).bytes;
    BOOST_TEST(allocated > inference_bytes<large>);
    BOOST_TEST(allocated < inference_bytes<large> + (std::int64_t{5} * 2048));
}

BOOST_AUTO_TEST_CASE(a_step_that_is_not_finite_changes_nothing) {
    model<small> undisturbed = net;
    trainer step{net, cross_entropy{}};
    trainer plain_step{undisturbed, cross_entropy{}};
    step(images, labels, 0.01);
    plain_step(images, labels, 0.01);
    std::vector<float> spoiled = images;
    spoiled[100] = NAN;
    check_error([&] { step(spoiled, labels, 0.01); }, {"step 2", "nan"});
    BOOST_CHECK(all_values(net.state()) == all_values(undisturbed.state()));
    step(images, labels, 0.01);
    plain_step(images, labels, 0.01);
    BOOST_CHECK(all_values(net.state()) == all_values(undisturbed.state()));
    BOOST_TEST(net.state().batches_tracked(2) == 2);
}

BOOST_AUTO_TEST_CASE(a_finite_loss_with_an_infinite_gradient_stops_too) {
    model<network<input<1>, linear<1, no_bias>, activation<expr::sqrt(expr::x)>>> root;
    root.parameter<"0.weight">()[0] = 0;
    check_error([&] { trainer{root, mean_squared_error{}}(std::vector{1.0F}, std::vector{1.0F}, 0.1); },
                {"the gradient of 0.weight"});
    BOOST_TEST(root.parameter<"0.weight">()[0] == 0);
    root.parameter<"0.weight">()[0] = 1e-30F;  // the gradient is then 1e30, and Adam would square it
    check_error([&] { trainer{root, mean_squared_error{}}(std::vector{1e30F}, std::vector{0.0F}, 0.1); },
                {"overflowed"});
}

BOOST_AUTO_TEST_CASE(bad_batches_are_refused_and_change_nothing) {
    const std::vector<float> before = all_values(net.state());
    trainer step{net, cross_entropy{}};
    check_error([&] { step(std::span(images).first(61), labels, 0.1); }, {"61 floats", "2x6x5"});
    check_error([&] { step(images, std::span(labels).first(28), 0.1); }, {"28 values", "29 images"});
    check_error([&] { step({}, {}, 0.1); }, {"empty"});
    check_error([&] { step(images, labels, -1); }, {"rate is -1"});
    check_error([&] { step(images, labels, {.rate = 0.1, .momentum = 1}); }, {"momentum is 1"});
    check_error([&] { step(std::span(images).first(60), std::span(labels).first(1), 0.1); },
                {"batchnorm \"6\"", "one value per channel"});
    for (const int label : {3, -1}) {
        labels[17] = label;
        check_error([&] { step(images, labels, 0.1); },
                    {"sample 17", "label is " + std::to_string(label), "3 classes"});
    }
    BOOST_CHECK(all_values(net.state()) == before);
    check_error([&] { return trainer{net, cross_entropy{}, adam{}, {.threads = -2}}; }, {"threads is -2"});
    check_error([&] { return trainer{net, cross_entropy{}, adam{.eps = 0}}; }, {"eps is 0"});
    check_error([&] { predictor{net}(images, images); }, {"1740 floats", "29 images give 87"});
    check_error([&] { net.set_normalisation(normalisation::imagenet()); }, {"3 channels", "has 2"});
    BOOST_CHECK(normalisation(std::array{0.5F, 1.0F}, std::array{2.0, 3.0}) == normalisation({0.5, 1}, {2, 3}));
    check_error([] { return normalisation{0.5, 0}; }, {"deviation 0"});
}

BOOST_AUTO_TEST_CASE(a_new_model_has_pytorchs_initial_weights) {
    const model<network<input<6, 3, 3>, conv<200, groups<2>>, batchnorm<>>> fresh{seed{3}};
    const auto [least, most] = std::ranges::minmax(fresh.parameter<"0.weight">());
    BOOST_TEST(most == 1 / std::sqrt(27.0F), boost::test_tools::tolerance(0.01F));
    BOOST_TEST(least == -1 / std::sqrt(27.0F), boost::test_tools::tolerance(0.01F));
    BOOST_TEST(std::ranges::max(fresh.parameter<"0.bias">()) == most, boost::test_tools::tolerance(0.1F));
    BOOST_TEST(std::ranges::count(fresh.parameter<"1.weight">(), 1) == 200);
    BOOST_TEST(std::ranges::count(fresh.parameter<"1.running_var">(), 1) == 200);
    BOOST_TEST(!fresh.input_normalisation());
}

BOOST_AUTO_TEST_CASE(with_input_keeps_the_weights) {
    net.set_normalisation({0.5, 2});
    const model<with_input<small, input<2, 20, 9>>> larger{net};
    BOOST_CHECK(all_values(larger.state()) == all_values(net.state()));
    BOOST_CHECK(larger.input_normalisation() == net.input_normalisation());
    using dense = network<input<1, 2, 2>, flatten, linear<2>>;
    check_error([] { return model<with_input<dense, input<1, 3, 3>>>{model<dense>{}}; }, {"1.weight", "18", "8"});
}

BOOST_AUTO_TEST_SUITE_END()
