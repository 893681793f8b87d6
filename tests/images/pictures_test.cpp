#include <kiln/net.hpp>

#include "support/pictures.hpp"

using namespace kiln;
using test::check_error;
using test::contents;
using longs = std::vector<long>;

namespace {

longs fitted(const cv::Mat& picture, const shape& size, const preprocessing& how = {}) {
    return contents(samples_of_pictures({picture}, {0}, size, how)).pixels;
}

struct pictures : test::picture_folder {
    [[nodiscard]] longs through_file(const char* name, const cv::Mat& picture) const {
        return fitted(detail::decode_image(put(name, picture)), {3, 1, 1});
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(picture_files, pictures)

BOOST_AUTO_TEST_CASE(every_kind_of_pixel_becomes_rgb) {
    const longs orange{250, 120, 10};
    BOOST_TEST(through_file("a.png", {4, 6, CV_8UC3, cv::Scalar(10, 120, 250)}) == orange);
    BOOST_TEST(through_file("a.png", {4, 6, CV_8UC4, cv::Scalar(10, 120, 250, 99)}) == orange);
    BOOST_TEST(through_file("a.png", {4, 6, CV_16UC3, cv::Scalar(10, 120, 250) * 257}) == orange);
    BOOST_TEST(through_file("a.tiff", {4, 6, CV_16UC3, cv::Scalar(10, 120, 250) * 257}) == orange);
    BOOST_TEST(through_file("a.png", {4, 6, CV_16U, cv::Scalar(77 * 257)}) == longs(3, 77));
    BOOST_TEST(through_file("a.jpg", {4, 6, CV_8U, cv::Scalar(77)}) == longs(3, 77));
    check_error([] { fitted({2, 2, CV_32FC3, cv::Scalar()}, {3, 1, 1}); }, {"picture 0", "CV_32FC3"});
    check_error([] { fitted({}, {3, 1, 1}); }, {"empty"});
}

BOOST_AUTO_TEST_CASE(cropping_padding_and_a_region_of_a_matrix) {
    const cv::Mat wide = (cv::Mat_<std::uint8_t>(2, 4) << 1, 2, 3, 4, 5, 6, 7, 8);
    BOOST_TEST(fitted(wide, {1, 2, 2}) == (longs{2, 3, 6, 7}));
    BOOST_TEST(fitted(wide, {1, 4, 4}, {fitting::pad}) == (longs{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0}));
    BOOST_TEST(fitted(wide.colRange(2, 4), {1, 2, 2}) == (longs{3, 4, 7, 8}));
    BOOST_TEST(fitted({500, 2000, CV_8UC4, cv::Scalar::all(9)}, {1, 1, 4}, {fitting::squash, interpolation::cubic}) ==
               longs(4, 9));
    BOOST_TEST(fitted(wide, {1, 1, 2}, {.kept = 0.5}) == (longs{2, 3}));
}

BOOST_AUTO_TEST_CASE(a_photo_is_turned_by_its_exif_tag) {
    const cv::Mat lying = cv::Mat::zeros(16, 32, CV_8U);
    lying.colRange(0, 16) = 255;
    const auto path = put("photo.jpg", lying);
    // A TIFF directory of one entry: orientation 6, which says that the left edge is the top.
    const std::string exif{
        "\xff\xe1\0\x22"
        "Exif\0\0"
        "MM\0*\0\0\0\x08"
        "\0\x01"
        "\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"
        "\0\0\0\0",
        36};
    test::write_file(path, test::read_file(path).insert(2, exif));
    const cv::Mat upright = detail::decode_image(path);
    BOOST_TEST((upright.rows == 32 && upright.at<std::uint8_t>(3, 12) == 255 && upright.at<std::uint8_t>(28, 3) == 0));
}

BOOST_AUTO_TEST_CASE(cut_off_and_absurd_files) {
    cv::Mat noise(24, 24, CV_8UC3);
    cv::RNG{1}.fill(noise, cv::RNG::UNIFORM, 0, 256);
    for (const char* name : {"a.jpg", "a.png"}) {
        const std::string whole = test::read_file(put(name, noise));
        for (const std::size_t length : {std::size_t{0}, std::size_t{30}, whole.size() * 9 / 10}) {
            test::write_file(folder / name, whole.substr(0, length));
            check_error([&] { detail::decode_image(folder / name); }, {(folder / name).string()});
        }
    }
    test::write_file(folder / "huge.pgm", "P5 100000 100000 255\n...");
    check_error([&] { detail::decode_image(folder / "huge.pgm"); }, {"huge.pgm", "2^30 pixels"});
}

BOOST_AUTO_TEST_CASE(a_classifier_gives_softmax_or_sigmoids_and_never_guesses_which) {
    model<network<input<3, 1, 1>, flatten>> net;
    check_error([&] { return classifier{net}; }, {"labelling::single"});
    const cv::Mat blue{3, 3, CV_8UC3, cv::Scalar(255, 0, 0)};
    net.set_classes({{"red", "green", "blue"}, labelling::single});
    const guess best = classifier{net}(blue).front();
    BOOST_TEST((best.name == "blue" && best.label == 2));
    BOOST_TEST(best.probability == std::exp(1.0F) / (std::exp(1.0F) + 2), boost::test_tools::tolerance(1e-6F));
    net.set_classes({{}, labelling::multi});
    const guess last = classifier{net}(put("blue.png", blue)).back();
    BOOST_TEST((last.name == "1" && last.probability == 0.5F));
}

BOOST_AUTO_TEST_CASE(masks_are_fitted_with_their_images) {
    const cv::Mat mask = (cv::Mat_<std::uint8_t>(2, 4) << 0, 255, 0, 9, 255, 255, 0, 0);
    put("images/a/1.bmp", mask);
    const auto load = [&](const mask_options& masks, fitting fit, int side) {
        return contents(load_masked_images(folder / "images", folder / "masks", {1, side, side}, {2, side, side}, masks,
                                           {.preprocessing = {fit}, .log = nullptr})
                            .train);
    };
    const mask_options binary{.values = {0, 255}, .ignore = 9, .suffix = "_mask"};
    put("masks/a/2_mask.png", mask);
    check_error([&] { load(binary, fitting::crop, 2); }, {"images/a/1.bmp has no mask"});
    put("masks/a/1_mask.png", mask);
    BOOST_TEST(load(binary, fitting::crop, 2).pixels == (longs{255, 0, 255, 0}));
    BOOST_TEST(load(binary, fitting::crop, 2).targets == (std::vector{1, 0, 1, 0}));
    BOOST_TEST(load(binary, fitting::pad, 4).targets == (std::vector{9, 9, 9, 9, 0, 1, 0, 9, 1, 1, 0, 0, 9, 9, 9, 9}));
    check_error([&] { load({.suffix = "_mask"}, fitting::crop, 2); }, {"1_mask.png", "value 255"});
    put("masks/a/1_mask.png", cv::Mat{2, 4, CV_8UC3, cv::Scalar(0, 0, 128)});
    check_error([&] { load(binary, fitting::crop, 2); }, {"1_mask.png", "colours"});
    put("masks/a/1_mask.png");
    check_error([&] { load(binary, fitting::crop, 2); }, {"2x4", "5x7"});
}

BOOST_AUTO_TEST_SUITE_END()
