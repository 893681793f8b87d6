#include <set>

#include <kiln/kiln.hpp>

#include "support/fixture.hpp"
#include "support/pictures.hpp"

using namespace kiln;
using test::check_error;
using test::contents;
using test::quietly;
using names = std::vector<std::string>;

namespace {

constexpr shape dot{1, 1, 1};

struct two_classes : test::picture_folder {
    /// Each image has a grey of its own.
    void put_classes(const std::filesystem::path& under, int each) const {
        for (int i = 0; i < each; ++i) {
            put(under / "dark" / fmt::format("{:02}.png", i), i);
            put(under / "h\u00e9ll \u732b" / fmt::format("{:02}.PNG", i), 200 + i);
        }
    }
    void refuses(std::initializer_list<std::string> parts) const {
        check_error([&] { load_image_folder(folder, dot, quietly); }, parts);
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(image_folders, two_classes)

BOOST_AUTO_TEST_CASE(val_validates_before_test_and_litter_is_passed_over) {
    put_classes("Training", 2);
    put_classes("test", 3);
    BOOST_TEST(load_image_folder(folder, dot, quietly).valid.size() == 6);
    put("val/h\u00e9ll \u732b/a.bmp", 77);
    for (const char* litter : {".DS_Store", "Training/dark/Thumbs.db", "Training/dark/._00.png", "Training/notes.txt"})
        test::write_file(folder / litter, "x");
    put("Training/.ipynb_checkpoints/00.png");
    put("preview.png");
    const auto data = load_image_folder(folder, dot, quietly);
    BOOST_TEST(data.train.class_names() == (names{"dark", "h\u00e9ll \u732b"}));
    BOOST_TEST(contents(data.train).pixels == (std::vector<long>{0, 1, 200, 201}));
    BOOST_TEST(contents(data.train).targets == (std::vector{0, 0, 1, 1}));
    BOOST_TEST(contents(data.valid).pixels == std::vector<long>{77});
    BOOST_TEST(contents(data.valid).targets == std::vector{1});
}

BOOST_AUTO_TEST_CASE(class_folders_alone_are_split_by_the_seed) {
    put_classes("", 10);
    put("train/only.png", 99);  // the vehicle
    const auto data = load_image_folder(folder, dot, quietly);
    BOOST_TEST(data.train.classes() == 3);
    BOOST_TEST(contents(data.valid).targets == (std::vector{0, 0, 1, 1}));
    std::set<long> seen;
    for (const auto* set : {&data.train, &data.valid})
        for (const long grey : contents(*set).pixels) BOOST_TEST(seen.insert(grey).second);
    BOOST_TEST(seen.size() == 21);
    BOOST_CHECK(contents(load_image_folder(folder, dot, quietly).valid) == contents(data.valid));
    BOOST_CHECK(contents(load_image_folder(folder, dot, {.seed = seed{1}, .log = nullptr}).valid) !=
                contents(data.valid));

    const auto kept = load_images(keep_classes(list_image_folder(folder), {"train", "dark"}), dot,
                                  {.valid_share = 0, .log = nullptr});
    BOOST_TEST(kept.train.class_names() == (names{"train", "dark"}));
    BOOST_TEST(contents(kept.train).targets == (std::vector{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0}));
}

BOOST_AUTO_TEST_CASE(test_images_without_classes_do_not_validate) {
    put_classes("train", 5);
    put("test/1.png");
    BOOST_TEST(load_image_folder(folder, dot, quietly).valid.size() == 2);
}

BOOST_AUTO_TEST_CASE(each_fault_is_reported_with_its_path) {
    refuses({folder.string(), "no folders"});
    const auto loose = put("train/cat.1.png");
    refuses({loose.string(), "has no class"});
    put("sample/1.png");
    put("test/1.png");
    refuses({loose.string(), "has no class"});
    remove(loose);
    put_classes("train", 2);
    put("valid/grey/1.png");
    refuses({"valid/grey", "no training image"});
    create_directory(folder / "train/grey");
    refuses({"train/grey", "is empty"});
    put("train/grey/deeper/1.png");
    refuses({"train/grey/deeper", "within the class grey"});
    remove_all(folder / "train/grey/deeper");
    test::write_file(folder / "train/grey/1.heic", "not an image");
    refuses({"train/grey/1.heic", "damaged"});
    put_classes("training", 1);
    refuses({"both", "keep one"});
}

BOOST_AUTO_TEST_CASE(streaming_trains_to_the_same_bits_and_reports_what_it_meets) {
    using tiny = network<input<3, 2, 2>, flatten, linear<2>>;
    put_classes("", 15);
    const auto trained = [&](std::int64_t budget, const std::string& spoil = {}) {
        const auto data = load_image_folder(folder, tiny::input_shape,
                                            {.preprocessing = {fitting::pad}, .memory_budget = budget, .log = nullptr});
        BOOST_TEST(data.train.streams() == (budget == 0));
        model<tiny> net{seed{1}};
        learner learn{net, data, cross_entropy{}, {.batch = 4, .log = nullptr}};
        if (!spoil.empty()) test::write_file(folder / spoil, "spoilt");
        BOOST_TEST(learn.fit(3, 0.1).back().accuracy == 1);
        return net;
    };
    const model<tiny> held = trained(1 << 20);
    BOOST_TEST(test::all_values(trained(0).state()) == test::all_values(held.state()));

    save(held, folder / "net.safetensors");
    const auto loaded = load<tiny>(folder / "net.safetensors");
    BOOST_CHECK(loaded.image_preprocessing().fit == fitting::pad);
    auto reused = loaded;
    const auto cropped = load_image_folder(folder, tiny::input_shape, quietly);
    check_error([&] { return learner{reused, cropped, cross_entropy{}, {.batch = 4}}; }, {"not fitted as the model's"});
    const std::vector<guess> guesses = classifier{loaded}(folder / "h\u00e9ll \u732b/03.PNG");
    BOOST_TEST(guesses.at(0).name == "h\u00e9ll \u732b");
    BOOST_TEST(guesses.at(0).probability + guesses.at(1).probability == 1, boost::test_tools::tolerance(1e-6F));
    check_error([&] { trained(0, "dark/07.png"); }, {"dark/07.png", "damaged"});
}

BOOST_AUTO_TEST_SUITE_END()
