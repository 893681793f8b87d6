// Several tags for each image, from a folder and a CSV file as in Kaggle's Planet competition. The program composes
// them first, from Fashion-MNIST's items. benchmarks/multilabel.py is the same recipe in PyTorch.
#include <array>
#include <fstream>
#include <set>

#include <kiln/images.hpp>

#include "support/train.hpp"

using namespace kiln;

template <int Channels, int Stride>
using block = seq<conv<Channels, stride<Stride>, pad<1>, no_bias>, batchnorm<>, relu>;

using tagger = network<input<3, 56, 56>, block<16, 2>, block<32, 2>, block<64, 1>, block<64, 2>, adaptive_max_pool<1>,
                       flatten, linear<10>>;

namespace {

/// Each picture has one to four items, in the cells of a 2x2 grid.
void compose(const samples<>& items, bool validates, const std::filesystem::path& folder, std::ostream& table) {
    constexpr std::array names{"t-shirt", "trouser", "pullover", "dress", "coat",
                               "sandal",  "shirt",   "sneaker",  "bag",   "boot"};
    const shape item = items.image_shape();
    if (items.classes() > std::ssize(names)) throw error("the data has more than ten classes");
    for (std::size_t first = 0, number = 0; first + 4 <= items.targets().size(); ++number) {
        const cv::Mat picture = cv::Mat::zeros(2 * item.height, 2 * item.width, CV_8U);
        std::set<std::string> tags;
        for (std::size_t i = 0; i <= number % 4; ++i, ++first) {
            const auto cell = static_cast<int>(((number / 4) + i) % 4);
            const cv::_InputArray pixels{items.pixels().data() + (first * item.size()), static_cast<int>(item.size())};
            pixels.getMat()
                .reshape(1, item.height)
                .copyTo(picture({cell % 2 * item.width, cell / 2 * item.height, item.width, item.height}));
            tags.insert(names.at(static_cast<std::size_t>(items.targets()[first])));
        }
        const std::string name = fmt::format("{}_{}", validates ? "valid" : "train", number);
        if (!cv::imwrite((folder / (name + ".png")).string(), picture))
            throw error("cannot write in " + folder.string());
        table << name << ',';
        for (const std::string& tag : tags) table << (tag == *tags.begin() ? "" : " ") << tag;
        table << ',' << validates << '\n';
    }
}

void tag(const example::flags& chosen) {
    const std::filesystem::path folder = chosen.out / "fashion_tags";
    const auto items = load_mnist(chosen.data);
    std::filesystem::create_directories(folder);
    {
        std::ofstream table{folder / "labels.csv"};
        table << "image_name,tags,is_valid\n";
        compose(items.train, false, folder, table);
        compose(items.valid, true, folder, table);
        if (!table.flush()) throw error("cannot write in " + folder.string());
    }
    fmt::print("Composed {}\n", folder.string());

    const auto data = load_tagged_images(read_label_table(folder / "labels.csv", folder, labelling::multi),
                                         tagger::input_shape, {.threads = chosen.threads});
    model<tagger> net{seed{chosen.seed}};
    const auto last = example::train(net, data, binary_cross_entropy{}, chosen, [&](auto& learn) {
        learn.add_metric(f_beta{.beta = 2, .threshold = 0.2});
        return learn.fit_one_cycle(chosen.epochs, chosen.rate);
    });
    fmt::print("F2: {:.4f}\nvalid_3.png:", last.metrics[0]);
    for (const guess& each : classifier{net}(folder / "valid_3.png"))
        if (each.probability > 0.2) fmt::print(" {} ({:.0f}%)", each.name, 100 * each.probability);
    fmt::print("\n");
}

}  // namespace

int main(int argc, char** argv) {
    return example::run(argc, argv, "Trains a network to tag pictures of several items.",
                        {.epochs = 3, .batch = 64, .rate = 0.01, .writes_files = true}, tag);
}
