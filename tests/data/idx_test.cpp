#include <kiln/data/mnist.hpp>

#include "support/allocations.hpp"
#include "support/checks.hpp"
#include "support/files.hpp"

using namespace kiln;
using namespace std::string_literals;
using test::check_error;

namespace {

std::string idx(char type, std::initializer_list<std::uint32_t> sizes, const std::string& data) {
    std::string bytes{0, 0, type, static_cast<char>(sizes.size())};
    for (const std::uint32_t size : sizes)
        for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(size >> shift);
    return bytes + data;
}

void write_gzipped(const std::filesystem::path& path, const std::string& bytes) {
    gzFile file = gzopen(path.c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
}

struct mnist_folder : test::scratch_folder {
    std::string images = idx(8, {2, 1, 3}, "\x00\x33\xff\x01\x02\x03"s);
    std::string labels = idx(8, {2}, "\x02\x00"s);
    std::filesystem::path file = folder / "file";

    /// Every way of naming and packing, at once.
    mnist_folder() {
        write_gzipped(folder / "train-images-idx3-ubyte.gz", images);
        write_gzipped(folder / "train-labels.idx1-ubyte", labels);
        test::write_file(folder / "t10k-images.idx3-ubyte", images);
        test::write_file(folder / "t10k-labels-idx1-ubyte.gz", labels);
        std::filesystem::create_directory(folder / "t10k-images-idx3-ubyte");
    }

    template <class T = double>
    [[nodiscard]] std::vector<T> read(const std::string& bytes) const {
        test::write_file(file, bytes);
        return read_idx<T>(file).values;
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(idx_files, mnist_folder)

BOOST_AUTO_TEST_CASE(a_folder_gzipped_or_not) {
    const auto data = load_mnist(folder);
    for (const samples<>* set : {&data.train, &data.valid}) {
        std::vector<float> image(3);
        int label = 0;
        set->read(0, image, {&label, 1});
        BOOST_CHECK(set->size() == 2 && set->classes() == 3 && set->image_shape() == (shape{1, 1, 3}));
        BOOST_CHECK(image == (std::vector{0.0F, 0.2F, 1.0F}) && label == 2);
    }
}

BOOST_AUTO_TEST_CASE(every_type_is_big_endian) {
    BOOST_TEST(read(idx(0x09, {1}, "\xfe")).at(0) == -2);
    BOOST_TEST(read(idx(0x0B, {1}, "\xff\x00"s)).at(0) == -256);
    BOOST_TEST(read(idx(0x0C, {1}, "\x01\x00\x00\x02"s)).at(0) == 16'777'218);
    BOOST_TEST(read(idx(0x0D, {1}, "\x3f\xc0\x00\x00"s)).at(0) == 1.5);
    BOOST_TEST(read(idx(0x0E, {1}, "\xc0\x04\0\0\0\0\0\0"s)).at(0) == -2.5);
    check_error([&] { return read<int>(idx(0x0D, {1}, "\x3f\xc0\x00\x00"s)); }, {"value 1.5", "whole numbers"});
    check_error([&] { return read<std::uint8_t>(idx(0x09, {1}, "\xfe")); }, {"value -2", "0 to 255"});
}

BOOST_AUTO_TEST_CASE(a_file_cut_off_anywhere) {
    for (const std::string& whole : {images, test::read_file(folder / "train-images-idx3-ubyte.gz")})
        for (std::size_t length = 0; length < whole.size(); ++length)
            check_error([&] { return read(whole.substr(0, length)); }, {file.string(), "cut off"});
}

BOOST_AUTO_TEST_CASE(damaged_files) {
    std::string gzipped = test::read_file(folder / "train-images-idx3-ubyte.gz");
    gzipped[gzipped.size() - 6] ^= 1;  // in the checksum
    check_error([&] { return read(gzipped); }, {file.string(), "incorrect data check"});
    check_error([&] { return read("<html>404</html>"); }, {"not an IDX file"});
    check_error([&] { return read(idx(7, {1}, "a")); }, {"0x07"});
    check_error([&] { return read(images + "\n"); }, {"goes on after the 6 values"});
    check_error([&] { return read(idx(8, {~0U, ~0U, ~0U}, "")); }, {"limit"});
    const auto lying = [&] {
        check_error([&] { return read(idx(8, {~0U}, "a")); }, {"promises 4294967295", "holds 1"});
    };
    BOOST_TEST(test::allocations_in(lying).bytes < 1'000'000);
}

BOOST_AUTO_TEST_CASE(files_that_are_missing_or_do_not_match) {
    const auto with = [&](const char* name, const std::string& bytes) {
        test::write_file(folder / name, bytes);
        return [&] { load_mnist(folder); };
    };
    check_error([&] { load_mnist(folder / "nowhere"); }, {"nowhere", "No such file"});
    check_error(with("t10k-images.idx3-ubyte", idx(8, {2, 3, 1}, "abcdef")), {"1x1x3", "1x3x1"});
    check_error(with("t10k-images.idx3-ubyte", idx(8, {1, 1, 3}, "abc")), {"holds 1 images", "holds 2 labels"});
    check_error(with("t10k-images.idx3-ubyte", labels), {"t10k-images.idx3-ubyte has 1 dimensions"});
    check_error(with("train-labels.idx1-ubyte", idx(9, {2}, "\x01\xff")), {"sample 1 has the label -1"});
    std::filesystem::remove(folder / "train-labels.idx1-ubyte");
    check_error([&] { load_mnist(folder); }, {"no file train-labels-idx1-ubyte"});
}

BOOST_AUTO_TEST_SUITE_END()
