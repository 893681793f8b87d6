#include <kiln/kiln.hpp>

#include "support/checks.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::relative_error;

namespace {

using small = network<input<2, 6, 6>, seq<conv<5, stride<2>, pad<1>>, silu, batchnorm<>>, conv<3>, flatten>;

model<small> weights(const std::string& name) {
    return load<small>(test::fixtures / (name + ".safetensors"), normalisation::none());
}

std::vector<double> table_of(const std::vector<epoch_result>& history) {
    std::vector<double> table;
    for (const epoch_result& row : history) table.insert(table.end(), {row.train_loss, row.valid_loss, row.accuracy});
    return table;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pytorch_training)

BOOST_AUTO_TEST_CASE(ten_steps_of_sgd_with_momentum) {
    const test::fixture expected{"training_expected"};
    auto net = weights("training");
    trainer step{net, cross_entropy{}, sgd{}};
    for (int i = 0; i < 10; ++i) step(expected["images"], expected.labels("labels"), 0.05);
    BOOST_TEST(relative_error(test::all_values(net.state()), test::all_values(weights("after_sgd").state())) < 1e-5);
    BOOST_TEST(net.state().batches_tracked(2) == weights("after_sgd").state().batches_tracked(2));
}

BOOST_AUTO_TEST_CASE(the_one_cycle_schedule) {
    const test::fixture expected{"training_expected"};
    for (std::size_t i = 0; i < 12; ++i) {
        const step_settings now = one_cycle(0.1, static_cast<double>(i) / 12);
        BOOST_TEST(now.rate == double{expected["rates"][i]}, boost::test_tools::tolerance(1e-5));
        BOOST_TEST(now.momentum == double{expected["momenta"][i]}, boost::test_tools::tolerance(1e-5));
    }
}

BOOST_AUTO_TEST_CASE(a_learner_follows_fastai_through_two_fits) {
    const test::fixture expected{"training_expected"};
    const std::vector<float>& images = expected["images"];
    const std::vector<int> labels = expected.labels("labels");
    const auto middle = images.begin() + (13 * small::input_shape.size());
    const split data{
        samples<float>{small::input_shape, {images.begin(), middle}, {labels.begin(), labels.begin() + 13}},
        samples<float>{small::input_shape, {middle, images.end()}, {labels.begin() + 13, labels.end()}}};
    model<small> net;
    const model<small> start = weights("training");
    for_each_tensor(net.state().graph(),
                    [&](auto id) { std::ranges::copy(start.state().tensor(id), net.state().tensor(id).begin()); });

    learner learn{net, data, cross_entropy{}, {.batch = 13, .log = nullptr}};
    const normalisation measured = net.input_normalisation().value_or(normalisation::none());
    BOOST_TEST(relative_error(measured.mean(), expected["mean"]) < 1e-6);
    BOOST_TEST(relative_error(measured.deviation(), expected["deviation"]) < 1e-6);
    BOOST_TEST(relative_error(table_of(learn.fit_one_cycle(12, 0.1)), expected["one_cycle_table"]) < 1e-4);
    BOOST_TEST(relative_error(table_of(learn.fit(3, 0.01)), expected["flat_table"]) < 1e-4);
    BOOST_TEST(relative_error(test::all_values(net.state()), test::all_values(weights("after_fastai").state())) < 1e-5);
}

BOOST_AUTO_TEST_CASE(fine_tune_follows_fastai) {
    using tuned = network<input<2, 6, 6>, conv<5, no_bias>, batchnorm<>, silu, conv<4>, silu, flatten, linear<3>>;
    const test::fixture given{"fine_tuning_data"};
    const samples<float> set{tuned::input_shape, given["images"], given.labels("labels")};
    const split data{set, set};
    auto net = load<tuned>(test::fixtures / "fine_tuning.safetensors", normalisation::none());
    const auto expected = load<tuned>(test::fixtures / "after_fine_tuning.safetensors", normalisation::none());
    learner learn{net, data, cross_entropy{}, {.batch = 13, .log = nullptr}};
    BOOST_TEST(learn.fine_tune(7, {.rate = 0.2, .frozen_epochs = 5}).size() == 12);
    BOOST_TEST(relative_error(test::all_values(net.state()), test::all_values(expected.state())) < 1e-5);
}

BOOST_AUTO_TEST_SUITE_END()
