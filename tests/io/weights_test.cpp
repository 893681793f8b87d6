#include <csignal>

#include <sys/resource.h>
#include <sys/wait.h>

#include <kiln/predict.hpp>

#include "support/checks.hpp"
#include "support/compare.hpp"
#include "support/files.hpp"
#include "support/fixture.hpp"

using namespace kiln;
using test::all_values;
using test::check_error;
namespace fs = std::filesystem;

extern "C" const embedded_file embedded_weights;  // format_1.safetensors

namespace {

template <class... Layers>
using on_2x4x4 = network<input<2, 4, 4>, Layers...>;
using saved = on_2x4x4<conv<3, pad<1>>, relu, named<R"(a "quoted" \ name)", batchnorm<>>>;

std::string with_header(const std::string& header, const std::string& data) {
    const std::uint64_t length = header.size();
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

struct saved_model : test::scratch_folder {
    model<saved> net{seed{1}};
    fs::path file = folder / "net.safetensors";

    saved_model() {
        test::randomise_batchnorms(net.state());
        net.state().batches_tracked(2) = 5'000'000'000;
        net.set_normalisation({{0.1F, 1e-9F}, {1.0F / 3, 7e8F}});
        save(net, file);
    }

    void replace_in_file(const std::string& old, const std::string& same_length) const {
        std::string bytes = test::read_file(file);
        test::write_file(file, bytes.replace(bytes.find(old), old.size(), same_length));
    }

    /// A network of one weight, from these bytes.
    [[nodiscard]] float load_one(const std::string& bytes) const {
        test::write_file(file, bytes);
        return load<network<input<1>, linear<1, no_bias>>>(file, normalisation::none()).parameter<"0.weight">()[0];
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(weight_files, saved_model)

BOOST_AUTO_TEST_CASE(saving_and_loading_gives_identical_predictions) {
    const auto loaded = load<saved>(file);
    BOOST_CHECK(all_values(loaded.state()) == all_values(net.state()));
    BOOST_CHECK(loaded.input_normalisation() == net.input_normalisation());
    BOOST_TEST(loaded.state().batches_tracked(2) == 5'000'000'000);
    const std::vector<float> image = test::random_floats(32, 1);
    std::vector<float> before(48);
    std::vector<float> after(48);
    predictor{net}(image, before);
    predictor{loaded}(image, after);
    BOOST_CHECK(before == after);
    BOOST_CHECK(all_values(load<with_input<saved, input<2, 9, 9>>>(file).state()) == all_values(net.state()));
}

BOOST_AUTO_TEST_CASE(a_file_of_format_1_opens) {
    using old = on_2x4x4<seq<conv<3, stride<2, 1>, pad<1>, dilation<1, 2>>, leaky_relu<0.1>, batchnorm<>>, dropout<>,
                         residual<conv<3, kernel<1>>, relu>, adaptive_avg_pool<2>>;
    const auto loaded = load<old>(KILN_TESTS "/io/format_1.safetensors");
    BOOST_CHECK(loaded.input_normalisation() == normalisation({0.25F, 0.5F}, {2, 4}));
    const std::vector<float> values = all_values(loaded.state());
    for (std::size_t i = 0; i < values.size(); ++i) BOOST_TEST(values[i] == static_cast<float>(i));
    BOOST_CHECK(all_values(load<old>(embedded_weights).state()) == values);
    check_error([] { load<old>(std::span<const std::byte>{embedded_weights}.first(5)); }, {"in memory", "cut off"});
}

BOOST_AUTO_TEST_CASE(classes_and_preprocessing_travel) {
    net.set_classes({{"caf\u00e9 \U0001f408", "\"a\\b\"\n\x01", ""}, labelling::multi});
    net.set_preprocessing({fitting::pad, interpolation::cubic, 0.95});
    save(net, file);
    BOOST_CHECK(load<saved>(file).classes() == net.classes());
    BOOST_CHECK(load<saved>(file).image_preprocessing() == net.image_preprocessing());
    check_error([&] { net.set_classes({{"a", "b"}}); }, {"2 class names", "3 outputs"});
    check_error([&] { net.set_classes({{"a", "b", "caf\xe9"}}); }, {"not UTF-8"});
    replace_in_file("bicubic", "lanczos");
    check_error([&] { load<saved>(file); }, {"bad kiln.preprocessing", "lanczos"});
}

BOOST_AUTO_TEST_CASE(normalisation_is_never_guessed) {
    BOOST_CHECK(load<saved>(file, {0.5, 0.25}).input_normalisation() == normalisation(0.5, 0.25));
    BOOST_CHECK(load<saved>(file, {{0.5}, {0.25}}).input_normalisation() == normalisation(0.5, 0.25));
    replace_in_file("kiln.normalisation", "other.normalisatio");
    check_error([&] { load<saved>(file); }, {"does not say how its input is normalised", "normalisation::none()"});
    save(model<saved>{}, file);
    BOOST_TEST(!load<saved>(file).input_normalisation());
}

BOOST_AUTO_TEST_CASE(another_networks_file) {
    using norm = named<R"(a "quoted" \ name)", batchnorm<>>;
    check_error([&] { load<on_2x4x4<conv<4, pad<1>>, relu, norm>>(file); },
                {"0.weight", "[3, 2, 3, 3]", "[4, 2, 3, 3]"});
    check_error([&] { load<on_2x4x4<conv<3, pad<1>>, relu, batchnorm<>>>(file); }, {"no tensor 2.weight"});
    check_error([&] { load<on_2x4x4<conv<3, pad<1>>>>(file); }, {"5 tensors that the network lacks"});
    check_error([&] { load<on_2x4x4<conv<3, pad<1>, stride<2>>, relu, norm>>(file); },
                {"another network", "stride=2x2"});
    check_error([&] { load<on_2x4x4<conv<3, pad<1>>, norm, relu>>(file); },
                {"after 1 equal layers", "\"relu\"", "batchnorm"});
    check_error([&] { load<on_2x4x4<conv<3, pad<1>>, relu, norm, softmax>>(file); }, {"nothing", "softmax"});
    check_error(
        [&] { load<on_2x4x4<conv<3, pad<1>>, relu, named<R"(a "quoted" \ name)", batchnorm<eps<1e-3>>>>>(file); },
        {"eps=1e-05", "eps=0.001"});
    BOOST_CHECK_NO_THROW((load<on_2x4x4<conv<3, pad<1>>, relu, dropout<>, norm>>(file)));
    replace_in_file(R"(version":"1")", R"(version":"2")");
    check_error([&] { load<saved>(file); }, {"format version 2", "newer kiln"});
}

BOOST_AUTO_TEST_CASE(uneven_padding_is_another_network) {
    save(model<on_2x4x4<conv<1, kernel<2>>, max_pool<2>>>{}, file);
    check_error([&] { load<on_2x4x4<conv<1, kernel<2>, pad_same>, max_pool<2>>>(file); },
                {"after 0 equal", "more_after"});
    check_error([&] { load<on_2x4x4<conv<1, kernel<2>>, max_pool<2, ceil_mode>>>(file); },
                {"after 1 equal", "more_after"});
}

BOOST_AUTO_TEST_CASE(a_file_cut_off_anywhere) {
    const std::string whole = test::read_file(file);
    for (std::size_t length = 0; length < whole.size(); ++length) {
        test::write_file(file, whole.substr(0, length));
        check_error([&] { load<saved>(file); }, {file.string(), "cut off"});
    }
}

BOOST_AUTO_TEST_CASE(any_changed_header_byte_loads_or_throws_kilns_error) {
    const std::string whole = test::read_file(file);
    const std::vector<int> bytes = test::random_labels(std::ssize(whole), 256, 1);
    int refused = 0;
    for (std::size_t at = 0; at < whole.find("]}}"); ++at) {
        test::write_file(file, std::string(whole).replace(at, 1, 1, static_cast<char>(bytes[at])));
        try {
            BOOST_CHECK(all_values(load<saved>(file).state()) == all_values(net.state()));
        } catch (const error&) {
            ++refused;
        }
    }
    BOOST_TEST(refused > 500);
}

BOOST_AUTO_TEST_CASE(the_rules_of_the_format) {
    const std::string two{"\0\0\0\x40", 4};
    const auto header = [](const char* type, const char* offsets) {
        return fmt::format(R"({{"0.weight":{{"dtype":"{}","shape":[1,1],"data_offsets":{}}}}})", type, offsets);
    };
    BOOST_TEST(load_one(with_header(" \n" + header("F32", "[0,4]") + "  ", two)) == 2);
    const auto refuses = [&](const std::string& bytes, const char* part) {
        check_error([&] { return load_one(bytes); }, {file.string(), part});
    };
    refuses(with_header(header("F32", "[0,4]"), two + "x"), "its tensors end at byte");
    refuses(with_header(header("F32", "[1,5]"), "x" + two), "starts at byte");
    refuses(with_header(header("F32", "[0,8]"), two + two), "has 8 bytes");
    refuses(with_header(header("F32", "[4,0]"), two), "offsets [4, 0]");
    refuses(with_header(header("F32", "[-4,0]"), two), "not a count");
    refuses(with_header(header("I32", "[0,4]"), two), "type I32");
    refuses(with_header("[]", ""), "not a safetensors file");
    refuses(with_header(std::string(100'000, '['), ""), "not a safetensors file");
    refuses("PK\x03\x04 a zip archive", "not a safetensors file");
    refuses("PK\x03\x04 a zip archive", "python -c");
    check_error([&] { load<saved>(folder / "missing"); }, {"missing", "No such file"});
    check_error([&] { load<saved>(folder); }, {"not a regular file"});
}

BOOST_AUTO_TEST_CASE(a_failed_save_leaves_the_old_file_whole) {
    const std::string before = test::read_file(file);
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit full_disk{100, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full_disk);
    std::string message;
    try {
        save(model<saved>{seed{2}}, file);
    } catch (const error& failure) {
        message = failure.what();
    }
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    BOOST_TEST(message == "cannot write " + file.string() + ": File too large");
    BOOST_TEST(test::read_file(file) == before);
    BOOST_TEST(std::distance(fs::directory_iterator(folder), {}) == 1);
    check_error([&] { save(net, folder / "no" / "folder"); }, {"no/folder", "No such file"});
    check_error([&] { save(net, folder); }, {"not a regular file"});
}

BOOST_AUTO_TEST_CASE(a_kill_at_any_point_of_a_save_leaves_the_old_file_whole) {
    const std::string before = test::read_file(file);
    for (const std::size_t written : {std::size_t{0}, std::size_t{100}, before.size() / 2}) {
        const pid_t child = fork();
        if (child == 0) {
            const rlimit limit{written, written};
            std::signal(SIGXFSZ, [](int /*number*/) { std::raise(SIGKILL); });
            setrlimit(RLIMIT_FSIZE, &limit);
            save(model<saved>{seed{2}}, file);
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        BOOST_TEST(status == SIGKILL);
        BOOST_TEST(test::read_file(file) == before);
    }
}

BOOST_AUTO_TEST_CASE(saving_follows_a_link_and_keeps_permissions) {
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink(file, folder / "link");
    const model<saved> other{seed{2}};
    save(other, folder / "link");
    BOOST_CHECK(all_values(load<saved>(file).state()) == all_values(other.state()));
    BOOST_CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

BOOST_AUTO_TEST_SUITE_END()
