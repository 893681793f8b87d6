#include <cstdlib>

#include <kiln/kiln.hpp>
#include <kiln/report.hpp>

#include "support/bars.hpp"
#include "support/files.hpp"
#include "support/reference.hpp"

using namespace kiln;
using test::check_error;
using test::read_file;
namespace fs = std::filesystem;

namespace {

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

struct job : test::scratch_folder {
    split<samples<float>> data{test::bars(64, 1), test::bars(30, 3)};
    model<test::bar_reader> net{seed{1}};
    learner<test::bar_reader, split<samples<float>>, cross_entropy> learn{
        net, data, {}, {.batch = 8, .threads = 1, .log = nullptr}};
    fs::path page = folder / "report.html";
};

/// While it lives, the only program on the PATH is a `gnuplot` that runs these commands; none, if there are none.
class fake_gnuplot {
  public:
    explicit fake_gnuplot(const std::string& commands) {
        setenv("PATH", place_.folder.c_str(), 1);
        if (commands.empty()) return;
        test::write_file(place_.folder / "gnuplot", "#!/bin/sh\n" + commands + "\n");
        fs::permissions(place_.folder / "gnuplot", fs::perms::owner_all);
    }
    fake_gnuplot(const fake_gnuplot&) = delete;
    fake_gnuplot& operator=(const fake_gnuplot&) = delete;
    ~fake_gnuplot() { setenv("PATH", path_.c_str(), 1); }

  private:
    test::scratch_folder place_;
    std::string path_ = std::getenv("PATH");
};

/// A record made of given figures, in which every layer has the same.
struct scripted_run {
    using net = network<input<1, 6, 6>, conv<2>, relu, conv<2>, relu, batchnorm<>, conv<2, kernel<2>>, flatten>;

    run_record run{.graph = detail::graph_of<net>};
    std::vector<activation_summary> layers{{"0"}, {"2"}, {"4"}, {"5"}};
    fit_state fit;

    scripted_run() { run.activations.attach(*this); }
    std::span<const activation_summary> observe_activations() { return layers; }

    void add_batches(int count, double loss, double near_zero = 0.6, double deviation = 1) {
        for (activation_summary& each : layers) each = {each.layer, 0, deviation, near_zero};
        fit.train_loss = {loss, 1};
        for (int i = 0; i < count; ++i) {
            run.training.after_batch(fit);
            run.activations.after_batch(fit);
        }
    }
    void add_epoch(double train_loss, double valid_loss) {
        fit.history.push_back({{valid_loss, 0, {}}, 0, train_loss});
        run.training.after_epoch(fit);
    }
    [[nodiscard]] std::string findings() const {
        std::string all;
        for (const finding& each : diagnose(run)) all += each.text + '\n';
        return all;
    }
};

/// The text of an SVG file, with the characters that XML escapes put back.
/// As it is seen: a word joiner is invisible.
std::string unescaped(std::string svg) {
    for (const auto& [entity, letter] : {std::pair{"&lt;", "<"}, {"&gt;", ">"}, {"&amp;", "&"}, {"\u2060", ""}})
        for (std::size_t at = 0; (at = svg.find(entity, at)) != std::string::npos; ++at)
            svg.replace(at, std::strlen(entity), letter);
    return svg;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(findings)

BOOST_FIXTURE_TEST_CASE(a_dead_layer_is_one_that_feeds_an_activation_and_stays_dead, scripted_run) {
    add_batches(20, 1, 0.99);
    add_batches(9, 1);
    BOOST_TEST(findings() == "");
    add_batches(2, 1, 0.98);
    BOOST_TEST(findings() == "");
    add_batches(15, 1, 0.98);
    add_batches(1, 1, 0.93);
    add_batches(4, 1, 0.98);
    BOOST_TEST(findings() ==
               "layer 0: 98% of activations are near zero from batch 30 on; lower the rate or add batchnorm\n"
               "layer 2: 98% of activations are near zero from batch 30 on; lower the rate\n");
}

BOOST_FIXTURE_TEST_CASE(growth_is_harmless_before_a_batchnorm, scripted_run) {
    add_batches(5, 1, 0.6, 0.01);
    add_batches(5, 1, 0.6, 50);
    BOOST_TEST(findings() == "");
    add_batches(1, 1, 0.6, 900);
    BOOST_TEST(diagnose(run).size() == 2);
    BOOST_TEST(has(findings(), "layer 0: the deviation of activations grew from 0.01 to 900 by batch 11"));
    BOOST_TEST(has(findings(), "layer 5:"));
}

BOOST_FIXTURE_TEST_CASE(a_loss_that_rises_by_more_than_noise, scripted_run) {
    add_batches(20, 2);
    add_batches(1, 0.01);
    add_batches(1, 0.05);
    BOOST_TEST(findings() == "");
    add_batches(1, 1.5);
    add_batches(1, 0.001);
    fit.batch_loss = 3;  // the first of another fit
    add_batches(1, 3);
    BOOST_TEST(findings() == "the training loss rose from 0.01 at batch 21 to 1.5 at batch 23; lower the rate\n");
}

BOOST_FIXTURE_TEST_CASE(overfitting_takes_two_epochs, scripted_run) {
    add_epoch(0.9, 0.8);
    add_epoch(0.5, 0.6);
    add_epoch(0.2, 0.8);
    BOOST_TEST(findings() == "");
    add_epoch(0.1, 0.9);
    BOOST_TEST(has(findings(), "the validation loss rose from 0.6 after epoch 2 to 0.9"));
}

BOOST_FIXTURE_TEST_CASE(guessing_is_judged_against_the_commonest_class, scripted_run) {
    run.confusion = {{{0, 0}, 990}, {{1, 0}, 3}, {{1, 1}, 7}};
    BOOST_TEST(findings() == "");
    run.confusion = {{{0, 0}, 990}, {{1, 0}, 10}};
    BOOST_TEST(has(findings(), "accuracy is 99.0%, and always answering \"0\" would give 99.0%"));
}

BOOST_FIXTURE_TEST_CASE(a_sound_run_has_none_and_a_collapsed_one_has, job) {
    const inspector look{learn};
    learn.fit_one_cycle(4, 0.03);
    BOOST_TEST(diagnose(look.record()).empty());
    for (float& bias : net.parameter<"0.bias">()) bias = -100;
    learn.fit(2, 0.03);
    const std::vector<finding> found = diagnose(look.record());
    BOOST_REQUIRE(found.size() >= 2);
    BOOST_TEST((found[0].kind == symptom::no_better_than_guessing));
    BOOST_TEST(has(found[1].text, "layer 0: 100% of activations are near zero from batch 33 on"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(report)

BOOST_FIXTURE_TEST_CASE(a_record_has_the_predictions_of_the_reference, job) {
    const inspector look{learn};
    learn.fit(1, 0.003);
    const run_record run = look.record();
    test::reference plain{net.state()};
    const test::doubles logits = plain.forwards(data.valid.pixels(), false);
    std::map<std::pair<int, int>, std::int64_t> confusion;
    std::map<double, std::size_t, std::greater<>> by_loss;
    for (std::size_t i = 0; i < 30; ++i) {
        const double* own = logits.data() + (3 * i);
        const int label = data.valid.targets()[i];
        ++confusion[{label, std::max_element(own, own + 3) - own}];
        by_loss[std::log(std::exp(own[0]) + std::exp(own[1]) + std::exp(own[2])) - own[label]] = i;
    }
    BOOST_TEST((run.confusion == confusion));
    BOOST_TEST(run.worst.size() == 12);
    for (auto expected = by_loss.begin(); const picture& each : run.worst) {
        BOOST_TEST(each.caption.back() == fmt::format("loss {:.3g}", expected->first));
        BOOST_TEST(test::relative_error(each.values, data.valid.pixels().subspan(36 * expected++->second, 36)) == 0);
    }
}

BOOST_AUTO_TEST_CASE(feature_maps_are_the_references) {
    using net = network<input<4, 9, 230>, conv<6, kernel<3, 2>, stride<2, 1>, pad<1, 2>, dilation<1, 3>, groups<2>>>;
    model<net> weights{seed{1}};
    weights.set_normalisation({test::random_floats(4, 1), test::random_floats(4, 2, 0.5, 1)});
    const std::vector<float> image = test::random_floats(net::input_shape.size(), 3);
    run_record run;
    detail::add_first_layer(run, weights.state(), image.data());
    const test::doubles maps = test::reference{weights.state()}.forwards(image, false);
    static_assert(net::output_shape == shape{6, 5, 231});
    std::vector<float> actual;
    test::doubles expected;  // every third row and column
    for (std::size_t i = 0; i < maps.size(); ++i)
        if (i % 231 % 3 == 0 && i / 231 % 5 % 3 == 0) expected.push_back(maps[i]);
    for (const picture& each : run.feature_maps) actual.insert(actual.end(), each.values.begin(), each.values.end());
    BOOST_TEST(test::relative_error(actual, expected) < 1e-6);
}

BOOST_AUTO_TEST_CASE(names_come_out_of_gnuplot_as_they_went_in) {
    std::vector<std::string> names{"`echo ran`", "\";print 1#", "a_b^{/=9 c}", "@macro", "100%s %n",
                                   R"(\n\101\)", "'<b>&amp;'",  "$x << END",   "犬 é",   "~a{.8-}"};
    const std::string alphabet = "`\"'\\@#;%{}^_&<$07n";
    for (int seed = 0; seed < 14; ++seed) {
        names.emplace_back();
        for (const int letter : test::random_labels(12, static_cast<int>(alphabet.size()), seed))
            names.back() += alphabet[letter];
    }
    for (const auto first : {names.begin(), names.begin() + 12}) {
        run_record run{.classes = {{first, first + 12}}};
        for (int label = 0; label < 12; ++label) run.confusion[{label, label}] = 1;
        const std::string drawn = unescaped(plot_confusion(run).draw(plot_format::svg));
        for (const std::string& name : run.classes.names) BOOST_TEST(has(drawn, ">" + name + "<"), name);
    }
    BOOST_TEST(has(plot{"a\nprint 1\r\xff", "plot x\n"}.draw(plot_format::svg), ">a print 1 \uFFFD<"));
    BOOST_TEST(has(plot{"\\U+0041", "plot x\n"}.draw(plot_format::svg), "+0041<"));
    BOOST_TEST(has(plot{"&#x41;]]>\uFFFF", "plot x\n"}.draw(plot_format::svg), ">&amp;\u2060#x41;]]\u2060>\uFFFD<"));
    BOOST_TEST(detail::shortened("éééé", 3) == "éé…");
}

BOOST_FIXTURE_TEST_CASE(names_stay_text_in_html_and_csv, job) {
    const inspector look{learn};
    net.set_classes({{"=1+1", "<script>\"&", " @a,\"b\"\nc"}});
    learn.fit(1, 0);
    const run_record run = look.record("-<i>/path\xff");
    const fake_gnuplot quick{"echo picture"};
    write_report(page, std::vector{run, run}, {.title = "</title>'"});
    const std::string html = read_file(page);
    BOOST_TEST((!has(html, "<script") && !has(html, "<i>") && !has(html, "\xff")));
    BOOST_TEST(has(html, "<title>&#60;/title&#62;&#39;</title>"));
    BOOST_TEST(has(html, "2. -&#60;i&#62;/path\uFFFD</h2>"));
    BOOST_TEST(has(html, "base64,cGljdHVyZQo=\""));

    write_csv(folder / "csv", run);
    const std::string table = read_file(folder / "csv/confusion.csv");
    for (const char* field : {R"("'=1+1")", R"("<script>""&")", R"("' @a,""b"" c")"})
        BOOST_TEST(has(table, "\n\"'-<i>/path\uFFFD\"," + std::string(field) + ','), field);
}

BOOST_FIXTURE_TEST_CASE(every_plot_is_drawn_in_both_formats, job) {
    const inspector look{learn};
    const rate_search search = learn.lr_find();
    learn.fit_one_cycle(2, 0.03);
    const run_record run = look.record();
    for (const plot& each :
         {plot_losses(run.training), plot_losses({&run, 1}), plot_schedule(run.training), plot_rate_search(search),
          plot_layer_stats(run.activations, "head"), plot_colourful_dimension(run.activations, "0"),
          plot_colourful_surface(run.activations, "0"), plot_batch(run), plot_kernels(run), plot_feature_maps(run),
          plot_confusion(run), plot_worst(run)}) {
        each.save(folder / "a `b`.PNG");
        each.save(folder / "a.svg");
        BOOST_TEST(read_file(folder / "a `b`.PNG").starts_with("\x89PNG"));
        BOOST_TEST(has(read_file(folder / "a.svg"), ">" + each.title + "<"), each.title);
    }
    check_error([&] { plot_batch(run).save(folder / "a.jpg"); }, {"a.jpg", ".png or .svg"});
    check_error([&] { plot_layer_stats(run.activations, "fc"); }, {"\"fc\"", "\"head\""});
    check_error([] { plot_losses(recorder{}); }, {"no batch"});
}

BOOST_FIXTURE_TEST_CASE(one_batch_of_zeros_and_odd_pictures_are_drawn, scripted_run) {
    add_batches(1, 0, 1, 0);
    run.kernels = {{{1, 1, 1}, {0}, {"0"}}};
    run.feature_maps = {{{1, 1, 112}, std::vector<float>(112, std::nanf("")), {"0"}}};
    run.batch = run.worst = {{{3, 40, 1}, test::random_floats(120, 1, -5, 300), {"tall"}}};
    for (int label = 0; label < 1000; ++label) run.confusion[{label, label % 40}] = (label * label) + 1;
    const test::scratch_folder place;
    write_report(place.folder / "odd.html", run, {.layers = {"2"}});
    const std::string html = read_file(place.folder / "odd.html");
    BOOST_TEST(!has(html, "could not be drawn"));
    BOOST_TEST((has(html, "Layer 2: activations") && !has(html, "Layer 0: activations")));
    BOOST_TEST(has(html, "The 12 most confused classes"));
}

BOOST_FIXTURE_TEST_CASE(what_would_spoil_a_report_is_refused_before_training, job) {
    check_error([&] { report_to(learn, folder / "no/report.html"); }, {"no/report.html", "No such file"});
    check_error([&] { report_to(learn, folder); }, {"the name of a file"});
    check_error([&] { report_to(learn, page, {.page = {.layers = {"fc"}}}); }, {"\"fc\"", "\"head\""});
    test::write_file(folder / "taken", "");
    check_error([&] { report_to(learn, page, {.csv = folder / "taken"}); }, {"cannot write CSV files"});
    for (const char* commands : {"", "echo 'unknown terminal type' >&2; exit 1"}) {
        const fake_gnuplot useless{commands};
        check_error([&] { report_to(learn, page); }, {"apt install gnuplot-nox"});
    }
}

BOOST_FIXTURE_TEST_CASE(a_report_that_fails_does_not_end_the_fit, job) {
    report_to(learn, page);
    const fake_gnuplot broken{"echo '  out of <ink>' >&2; exit 1"};
    BOOST_TEST(learn.fit(1, 0.01).size() == 1);
    BOOST_TEST(has(read_file(page), "“Loss” could not be drawn: gnuplot failed: out of &#60;ink&#62;"));
    fs::remove(page);
    fs::create_directory(page);
    BOOST_TEST(learn.fit(1, 0.01).size() == 1);
}

BOOST_AUTO_TEST_CASE(a_gnuplot_that_hangs_or_crashes_is_an_error) {
    const fake_gnuplot hangs{"while :; do :; done"};
    check_error([] { detail::run_gnuplot("", std::chrono::milliseconds{50}); }, {"did not finish"});
    const fake_gnuplot crashes{"kill -9 $$"};
    check_error([] { detail::run_gnuplot(std::string(1 << 20, ' ')); }, {"signal 9"});
}

BOOST_FIXTURE_TEST_CASE(a_fit_that_fails_has_a_report, job) {
    const fake_gnuplot quick{"echo picture"};
    report_to(learn, page);
    net.parameter<"head.bias">()[0] = std::nanf("");
    BOOST_CHECK_THROW(learn.fit(1, 0.01), divergence);
    BOOST_TEST(has(read_file(page), "<h2>Findings</h2>\n<p class=\"wrong\">training stopped at step 1"));
}

BOOST_FIXTURE_TEST_CASE(a_finished_checkpoint_gives_the_same_report, test::scratch_folder) {
    const fake_gnuplot echoes{"exec /bin/cat"};
    const auto report = [&] {
        job run;
        run.learn.checkpoint_to(folder);
        report_to(run.learn, run.page, {.csv = run.folder});
        run.learn.fit(2, 0.01);
        return read_file(run.page) + read_file(run.folder / "activations.csv");
    };
    const std::string first = report();
    BOOST_TEST(has(first, "\"head\",16,"));
    BOOST_TEST((report() == first));
}

BOOST_AUTO_TEST_SUITE_END()
