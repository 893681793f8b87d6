#include "support/pictures.hpp"

using namespace kiln;
using test::check_error;

namespace {

struct table : test::picture_folder {
    table() {
        for (const char* name : {"a.1.jpg", "b.png", "sub/c.png", "twin.png", "twin.jpg"}) put(name);
    }

    [[nodiscard]] image_list list(const std::string& text, labelling kind = labelling::multi,
                                  const table_columns& columns = {}) const {
        test::write_file(folder / "labels.csv", text);
        return read_label_table(folder / "labels.csv", folder, kind, columns);
    }

    /// "a.1.jpg:haze,road; ..."
    [[nodiscard]] static std::string spelled(const image_list& all) {
        std::string text;
        for (const listed_image& image : all.images) {
            text += image.path.filename().string() + (image.validates ? "*" : "");
            for (const int label : image.labels) text += ":" + all.class_names.at(static_cast<std::size_t>(label));
            text += ';';
        }
        return text;
    }

    void refuses(const std::string& text, std::initializer_list<std::string> parts,
                 labelling kind = labelling::multi) const {
        check_error([&] { return list(text, kind); }, parts);
    }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(label_tables, table)

BOOST_AUTO_TEST_CASE(files_as_spreadsheets_save_them) {
    for (const char* text : {
             "image_name,tags\na.1,haze road\nb,road\nsub/c,\n",
             "\xef\xbb\xbfImage Name,TAGS\r\nsub\\c.png,\r\n./b.png,road\r\na.1.jpg,haze  road",
             "image_name;tags\rb;road\r;\r\ra.1;haze road\rsub/c;\r",
             "My labels, 2024\n\ntags\tfile\tnote\nroad\tb\tx,y\n\"haze\nroad\"\ta.1\n\tsub/c\n",
             "sep=;\n;\"image_name\";\"tags\";\n;\"a.1\"; \"haze\xc2\xa0road\" ;\n; b ;road;\n;sub/c;;\n",
         })
        BOOST_TEST(spelled(list(text)) == "a.1.jpg:haze:road;b.png:road;c.png;");
}

BOOST_AUTO_TEST_CASE(one_label_named_columns_and_a_given_split) {
    const image_list dogs = list("id,breed,is_valid\na.1,\"big, \"\"old\"\" dog\",FALSE\nb,pug,0\nsub/c,pug,True\n",
                                 labelling::single, {.label = "Breed"});
    BOOST_TEST(spelled(dogs) == "a.1.jpg:big, \"old\" dog;b.png:pug;c.png*:pug;");
    BOOST_TEST(test::contents(load_images(dogs, {1, 1, 1}, test::quietly).valid).targets == std::vector{1});
}

BOOST_AUTO_TEST_CASE(every_tag_is_trained_on) {
    const image_list tagged = list("image_name,tags\na.1,haze road\nb,water\nsub/c,\n");
    const auto data = load_tagged_images(tagged, {1, 1, 1}, {.valid_share = 0.9, .log = nullptr});
    const std::vector<float> targets = test::contents(data.train).targets;
    BOOST_REQUIRE_GE(targets.size(), 6);
    BOOST_TEST(std::vector(targets.begin(), targets.begin() + 6) == (std::vector<float>{1, 1, 0, 0, 0, 1}));
    check_error([&] { load_images(tagged, {1, 1, 1}, test::quietly); }, {"a.1.jpg has 2 labels"});
}

BOOST_AUTO_TEST_CASE(faults_name_their_line) {
    const std::string start = "image_name,tags\r\n\r\nb,\"road\r\nhaze\"\r\n";
    refuses(start + "lost,road\n", {"labels.csv, line 5", "no image \"lost\""});
    refuses(start + "../b,road\n", {"line 5", "no image"});
    refuses(start + "twin,road\n", {"line 5", "twin.jpg", "twin.png"});
    refuses(start + "b.png,road\n", {"line 5", "line 3 too"});
    refuses(start + "a.1,road,haze\n", {"line 5", "under no heading"});
    refuses(start + "a.1,\"road, haze\"\n", {"line 5", "by spaces"});
    refuses(start + "a.1", {"line 5", "1 cells"});
    refuses(start + "a.1,\"road\nsub/c,haze\n", {"line 5", "quotation mark"});
    refuses(start + "a.1,caf\xe9\n", {"line 5", "UTF-8"});
    refuses(start + "a.1,\n", {"line 5", "label is missing"}, labelling::single);
    refuses("file,label,is_valid\nb,x,0\na.1,y,1\n", {"line 3", "a.1.jpg", "no training image"});
    refuses("file,label,is_valid\nb,x,maybe\n", {"line 2", "maybe"});
    refuses("file,label,class\nb,x,y\n", {"line 1", "could mean the same"});
    refuses("My \"final\" labels\n" + start, {"line 1", "quotation mark"});
    refuses("b,road\n", {"no row has the headings"});
    refuses("image_name,tags\n", {"no rows"});
    refuses("", {"no row has the headings"});
}

BOOST_AUTO_TEST_SUITE_END()
