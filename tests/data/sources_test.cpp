#include <kiln/data/cifar.hpp>
#include <kiln/data/subsets.hpp>

#include "support/checks.hpp"
#include "support/files.hpp"

using namespace kiln;
using test::check_error;

namespace {

/// The label, then planes of 10 + label, 20 + label and 30 + label.
std::string record(char label) {
    std::string bytes{label};
    for (const int plane : {10, 20, 30}) bytes.append(1024, static_cast<char>(plane + label));
    return bytes;
}

struct cifar_folder : test::scratch_folder {
    cifar_folder() {
        for (char i = 1; i <= 5; ++i)
            test::write_file(folder / fmt::format("data_batch_{}.bin", +i), record(i) + record(7));
        test::write_file(folder / "test_batch.bin", record(3) + record(9));
    }
};

std::vector<int> labels_of(const samples<>& set) { return {set.targets().begin(), set.targets().end()}; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(data_sources, cifar_folder)

BOOST_AUTO_TEST_CASE(cifar_files) {
    const auto data = load_cifar10(folder);
    BOOST_TEST(labels_of(data.train) == (std::vector{1, 7, 2, 7, 3, 7, 4, 7, 5, 7}));
    BOOST_TEST(data.valid.pixels()[3072 + 1024] == 29);
    BOOST_TEST(data.valid.class_names().at(9) == "truck");
    test::write_file(folder / "test_batch.bin", record(3) + record(10));
    check_error([&] { load_cifar10(folder); }, {"test_batch.bin", "record 1", "label 10"});
    test::write_file(folder / "data_batch_2.bin", record(3) + "x");
    check_error([&] { load_cifar10(folder); }, {"data_batch_2.bin", "cut off"});
    resize_file(folder / "data_batch_1.bin", max_cifar_bytes + 1);
    check_error([&] { load_cifar10(folder); }, {"data_batch_1.bin", "limit"});
}

BOOST_AUTO_TEST_CASE(a_subset_of_the_classes) {
    const auto data = load_cifar10(folder);
    const auto kept = keep_classes(data, {7, 3});
    BOOST_TEST(labels_of(kept.train) == (std::vector{0, 0, 1, 0, 0, 0}));
    BOOST_TEST(labels_of(kept.valid) == std::vector{1});
    BOOST_TEST(kept.train.pixels()[std::size_t{2} * 3072] == 13);
    BOOST_TEST(kept.train.class_names() == (std::vector<std::string>{"horse", "cat"}));
    check_error([&] { keep_classes(data, {7, 9}); }, {"class 9"});
    check_error([&] { keep_classes(data, {7, 7}); }, {"twice"});
}

BOOST_AUTO_TEST_CASE(a_random_split_keeps_every_class_in_training) {
    const auto data = split_at_random(load_cifar10(folder).train, 0.6, seed{3});
    BOOST_TEST(labels_of(data.valid) == (std::vector{7, 7, 7}));
    BOOST_TEST(data.train.size() == 7);
    check_error([&] { split_at_random(data.train, 1); }, {"valid_share is 1"});
}

BOOST_AUTO_TEST_SUITE_END()
