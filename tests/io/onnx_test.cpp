#include <functional>
#include <limits>

#include "io/onnx_models.hpp"

using test::attributes;
using test::ints;
using test::onnx_model;

namespace {

struct example {
    std::string expected;
    std::function<void(onnx_model&)> build;
    ints sample{4, 8, 8};
    int opset = 20;
};

void check_layers(const std::vector<example>& examples) {
    for (const example& one : examples) {
        onnx_model m{one.sample, one.opset};
        one.build(m);
        BOOST_TEST(m.layers() == one.expected);
    }
}

/// Each is refused at its last node, which the message names.
void check_refusals(const std::vector<example>& examples) {
    for (const example& one : examples) {
        onnx_model m{one.sample, one.opset};
        one.build(m);
        const onnx::NodeProto& last = *m.graph.node().rbegin();
        m.check_refused({one.expected, fmt::format(R"(node "{}" of type "{}")", last.name(), last.op_type())});
    }
}

using builder = std::function<void(onnx_model&)>;

builder alone(const std::string& type, const attributes& given = {}) {
    return [=](onnx_model& m) { m.add(type, {"x"}, given); };
}

builder weighted(const std::string& type, const ints& sizes, const attributes& given = {}) {
    return [=](onnx_model& m) { m.add(type, {"x", m.weights(sizes)}, given); };
}

builder with_list(const std::string& type, const ints& values, const attributes& given = {}) {
    return [=](onnx_model& m) { m.add(type, {"x", m.list(values)}, given); };
}

builder pool(const std::string& type, int size, int stride, const ints& pads, attributes more = {}) {
    more.insert(more.end(), {{"kernel_shape", ints{size, size}}, {"strides", ints{stride, stride}}, {"pads", pads}});
    return alone(type, more);
}

builder resize(float down, float across, const attributes& given) {
    return [=](onnx_model& m) { m.add("Resize", {"x", "", m.floats({4}, {1, 1, down, across})}, given); };
}

std::string padded(onnx_model& m, const std::string& input) {
    return m.add("Pad", {input, m.list({0, 0, 1, 1, 0, 0, 1, 1})});
}

std::string join(onnx_model& m, const std::vector<std::string>& inputs) {
    return m.add("Concat", inputs, {{"axis", 1}});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(onnx_import)

BOOST_AUTO_TEST_CASE(convolutions) {
    check_layers({
        {"conv<6, no_bias>", weighted("Conv", {6, 4, 3, 3})},
        {"conv<6, kernel<1, 3>, stride<2, 1>, dilation<1, 2>, groups<2>, no_bias>",
         weighted("Conv", {6, 2, 1, 3}, {{"strides", ints{2, 1}}, {"dilations", ints{1, 2}}, {"group", 2}})},
        {"conv<8, pad<1>, depthwise, no_bias>",
         weighted("Conv", {8, 1, 3, 3}, {{"group", 4}, {"auto_pad", "SAME_LOWER"}})},
        {"conv<2, kernel<4>, pad_same, no_bias>", weighted("Conv", {2, 4, 4, 4}, {{"auto_pad", "SAME_UPPER"}})},
        {"conv<2, kernel<2>, pad_same, no_bias>", weighted("Conv", {2, 4, 2, 2}, {{"pads", ints{0, 0, 1, 1}}})},
        {"conv1d<2, stride<2>, no_bias>", weighted("Conv", {2, 4, 3}, {{"strides", ints{2}}}), {4, 9}},
        {"conv_transpose<2, stride<2>, pad<1>, output_pad<1>, no_bias>",
         weighted("ConvTranspose", {4, 2, 3, 3}, {{"strides", ints{2, 2}}, {"pads", ints{1, 1, 0, 0}}})},
        {"conv<2, pad<1>, no_bias>", [](auto& m) { m.add("Conv", {padded(m, "x"), m.weights({2, 4, 3, 3})}); }},
    });
    check_refusals({
        {"pads 2x2 before and 1x1 after", weighted("Conv", {2, 4, 4, 4}, {{"auto_pad", "SAME_LOWER"}})},
        {"pads 0x0 before and 1x1 after",
         weighted("Conv", {2, 4, 3, 3}, {{"auto_pad", "SAME_UPPER"}, {"strides", ints{2, 2}}})},
        {"does not fit", weighted("Conv", {2, 3, 3, 3})},
        {"larger than its padded input", weighted("Conv", {2, 4, 9, 9})},
        {"see only padding", weighted("Conv", {2, 4, 1, 1}, {{"pads", ints{1, 1, 1, 1}}})},
        {"strides has 0", weighted("Conv", {2, 4, 1, 1}, {{"strides", ints{0, 1}}})},
        {"groups do not divide", weighted("Conv", {3, 2, 1, 1}, {{"group", 2}})},
        {"\"output_shape\"", weighted("ConvTranspose", {4, 2, 3, 3}, {{"output_shape", ints{10, 10}}})},
        {"needs a constant", [](auto& m) { m.add("Conv", {"x", "x"}); }},
    });
}

BOOST_AUTO_TEST_CASE(pools) {
    const attributes window{{"kernel_shape", ints{3, 3}}};
    check_layers({
        {"max_pool<2>", pool("MaxPool", 2, 2, {0, 0, 0, 0})},
        {"max_pool<3, stride<2>, ceil_mode>", pool("MaxPool", 3, 2, {0, 0, 0, 0}, {{"ceil_mode", 1}})},
        {"max_pool<3, stride<2>, ceil_mode>", pool("MaxPool", 3, 2, {0, 0, 1, 1})},
        {"avg_pool<3, stride<2>, ceil_mode>", pool("AveragePool", 3, 2, {0, 0, 1, 1})},
        {"avg_pool<3, stride<2>, pad<1>>", pool("AveragePool", 3, 2, {1, 1, 1, 1}, {{"count_include_pad", 1}})},
        {"avg_pool<3, stride<1>, pad<1>>", [&](auto& m) { m.add("AveragePool", {padded(m, "x")}, window); }},
        {"relu, max_pool<3, stride<1>, pad<1>>",
         [&](auto& m) { m.add("MaxPool", {padded(m, m.add("Relu", {"x"}))}, window); }},
        {"adaptive_max_pool<1>", alone("GlobalMaxPool")},
        {"adaptive_avg_pool<1>", with_list("ReduceMean", {-1, -2})},
        {"adaptive_avg_pool<1, 8>", alone("ReduceMean", {{"axes", ints{2}}, {"keepdims", 0}})},
    });
    check_refusals({
        {"count_include_pad = 0", pool("AveragePool", 3, 2, {1, 1, 1, 1})},
        {"before and 1x1 after", pool("AveragePool", 3, 2, {0, 0, 1, 1}, {{"count_include_pad", 1}})},
        {"more than half", pool("MaxPool", 3, 1, {2, 2, 2, 2})},
        {"dilations", pool("MaxPool", 2, 2, {0, 0, 0, 0}, {{"dilations", ints{2, 2}}})},
        {"could be its maximum", [&](auto& m) { m.add("MaxPool", {padded(m, "x")}, window); }},
        {R"(reads node "n1" of type "Pad")", [](auto& m) { m.add("Relu", {padded(m, "x")}); }},
        {"\"reflect\"", with_list("Pad", {0, 0, 1, 1, 0, 0, 1, 1}, {{"mode", "reflect"}})},
        {"only over height and width", with_list("ReduceMean", {1})},
    });
}

BOOST_AUTO_TEST_CASE(activations) {
    check_layers({
        {"relu6", [](auto& m) { m.add("Clip", {"x", m.number(0), m.number(6)}); }},
        {"relu", [](auto& m) { m.add("Clip", {"x", m.number(0)}); }},
        {"activation<expr::min(expr::max(expr::x, -1), 1.5f)>", alone("Clip", {{"min", -1.0F}, {"max", 1.5F}})},
        {"leaky_relu<>", alone("LeakyRelu")},
        {"silu", alone("Swish")},
        {"silu", [](auto& m) { m.add("Mul", {"x", m.add("Sigmoid", {"x"})}); }},
        {"activation<expr::x * expr::sigmoid(1.702f * expr::x)>",
         [](auto& m) { m.add("Mul", {"x", m.add("Sigmoid", {m.add("Mul", {m.number(1.702F), "x"})})}); }},
        {"activation<2 / (1 - (expr::x - 3))>",
         [](auto& m) { m.add("Div", {m.number(2), m.add("Sub", {m.number(1), m.add("Sub", {"x", m.number(3)})})}); }},
        {"dropout<0.2>", [](auto& m) { m.add("Dropout", {"x", m.number(0.2F)}); }},
        {"softmax", alone("Softmax"), {10}},
    });
    check_refusals({
        {"no layer for this operator", alone("Mish")},
        {"\"colour\" is not supported", alone("Relu", {{"colour", 1}})},
        {"wrong type", alone("LeakyRelu", {{"alpha", 1}})},
        {"not finite", alone("LeakyRelu", {{"alpha", std::numeric_limits<float>::infinity()}})},
        {"not over the channels", alone("Softmax")},
        {"not over the channels", alone("Softmax", {{"axis", 1}}), {4, 8, 8}, 11},
        {"training mode", [](auto& m) { m.add("Dropout", {"x", m.number(0.2F), m.list({1})}); }},
        {"training mode", alone("BatchNormalization", {{"training_mode", 1}})},
        {"without its normalisation", weighted("Sub", {4, 1, 1})},
        {"domain",
         [](auto& m) {
             m.add("Relu", {"x"});
             m.graph.mutable_node(0)->set_domain("custom");
         }},
    });
}

BOOST_AUTO_TEST_CASE(sizes) {
    const attributes as_pytorch{{"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}};
    check_layers({
        {"flatten", with_list("Reshape", {-1, 256})},
        {"flatten", with_list("Reshape", {0, -1})},
        {"flatten",
         [](auto& m) {
             m.input_axes().mutable_dim(0)->set_dim_value(5);
             m.add("Reshape", {"x", m.list({5, 256})});
         }},
        {"upsample<2, width<3>>", resize(2, 3, as_pytorch)},
        {"upsample<3>", resize(3, 3, {})},
        {"upsample<2, bilinear>",
         [](auto& m) {
             const std::string front = m.add("Shape", {"x"}, {{"end", 2}});
             m.add("Resize", {"x", "", "", m.add("Concat", {front, m.list({16, 16})}, {{"axis", 0}})},
                   {{"mode", "linear"}});
         }},
    });
    check_refusals({
        {"keep the batch", with_list("Reshape", {1, 256})},
        {"keep the batch", with_list("Reshape", {-1, 128})},
        {"can only flatten", with_list("Reshape", {0, 16, 4, 4})},
        {"axis is not 1", alone("Flatten", {{"axis", 2}})},
        {"batch's axis", with_list("Squeeze", {0})},
        {"whole factors", resize(1.5F, 2, as_pytorch)},
        {"\"align_corners\"", resize(2, 2, {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}})},
        {"rounding \"floor\"", resize(2, 2, {{"nearest_mode", "floor"}})},
    });
}

BOOST_AUTO_TEST_CASE(constants_are_worked_out) {
    const auto scaled = [](const std::function<std::string(onnx_model&)>& factor) -> builder {
        return [=](onnx_model& m) { m.add("Mul", {"x", m.add("Cast", {factor(m)}, {{"to", 1}})}); };
    };
    const std::string tripled = "activation<expr::x * 3>";
    check_layers({
        {tripled, scaled([](auto& m) { return m.add("Constant", {}, {{"value_int", 3}}); })},
        {tripled, scaled([](auto& m) { return m.add("Constant", {}, {{"value_float", 3.0F}}); })},
        {tripled, scaled([](auto& m) { return m.add("Expand", {m.number(3), m.list({1, 1})}); })},
        {tripled, scaled([](auto& m) { return m.add("Div", {m.list({7}), m.list({2})}); })},
        {tripled, scaled([](auto& m) {
             return m.add("Gather", {m.add("Constant", {}, {{"value_ints", ints{2, 3}}}), m.list({-1})});
         })},
        {tripled, scaled([](auto& m) {
             return m.add("Slice", {m.list({1, 2, 3}), m.list({-1}), m.list({0}), m.list({0}), m.list({-2})});
         })},
    });
}

BOOST_AUTO_TEST_CASE(a_matrix_product_and_a_sum_are_one_layer) {
    onnx_model m{{2}};
    m.add("Add", {m.weights({3}), m.add("MatMul", {"x", m.add("Identity", {m.weights({2, 3})})})});
    BOOST_TEST(m.layers() == "linear<3>");
    BOOST_TEST(m.saved("0.weight") == (std::vector<float>{0, 3, 1, 4, 2, 5}));
    BOOST_TEST(m.saved("0.bias") == (std::vector<float>{0, 1, 2}));
    check_refusals({
        {"alpha = 2", weighted("Gemm", {2, 3}, {{"alpha", 2.0F}}), {2}},
        {"transA", weighted("Gemm", {2, 3}, {{"transA", 1}}), {2}},
        {"needs flat ones", weighted("MatMul", {8, 3})},
        // Broadcasting runs along the width here, not along the channels.
        {"constant of the size [8]",
         [](auto& n) { n.add("Add", {n.add("Conv", {"x", n.weights({8, 4, 1, 1})}), n.weights({8})}); }},
    });
}

BOOST_AUTO_TEST_CASE(branches) {
    check_layers({
        {"repeat<3, residual<conv<4, kernel<1>>>, relu>",
         [](auto& m) {
             std::string x = "x";
             for (int i = 0; i < 3; ++i) x = m.add("Relu", {m.add("Add", {x, m.mix(x)})});
         }},
        {"relu, repeat<2, repeat<2, conv<4, kernel<1>>>, relu>",
         [](auto& m) {
             std::string x = m.add("Relu", {"x"});
             for (int i = 0; i < 2; ++i) x = m.add("Relu", {m.mix(m.mix(x))});
         }},
        {"concat<identity, seq<relu, concat<identity, sigmoid>>>",
         [](auto& m) {
             const std::string inner = m.add("Relu", {"x"});
             join(m, {"x", inner, m.add("Sigmoid", {inner})});
         }},
        {"concat<identity, relu>, concat<identity, conv<4, kernel<1>>>",
         [](auto& m) {
             const std::string first = m.add("Relu", {"x"});
             join(m, {"x", first, m.mix(join(m, {"x", first}), 8)});
         }},
    });
    check_refusals({
        {"only in a sum", [](auto& m) { m.add("Mul", {"x", m.mix("x")}); }},
        {"does not broadcast", [](auto& m) { m.add("Add", {"x", m.add("GlobalAveragePool", {"x"})}); }},
        {"joins only channels", [](auto& m) { m.add("Concat", {"x", "x"}, {{"axis", 2}}); }},
        {"not the first output of an earlier node", [](auto& m) { m.add("Relu", {"n1_out"}); }},
    });

    onnx_model crossed;
    const std::string shared = crossed.mix("x");
    crossed.add("Add", {crossed.add("Add", {"x", shared}), crossed.mix(shared)});
    crossed.check_refused({"node \"n1\"", "branches that cross"});

    onnx_model deep;
    std::string x = deep.mix("x");
    for (int i = 0; i < 5000; ++i) x = deep.add("Add", {x, "x"});
    deep.check_refused({"limit of 16 levels"});
}

BOOST_AUTO_TEST_CASE(wide_joins_take_linear_time, *boost::unit_test::timeout(20)) {
    onnx_model m{{1}};
    const std::vector<std::string> inputs(200'000, "x");
    join(m, inputs);
    join(m, inputs);
    m.add("Mish", {"x"});
    m.check_refused({"node \"n3\""});
}

BOOST_AUTO_TEST_CASE(names_from_the_file_stay_text) {
    const std::string hostile = std::string("a\"\n#error\r*/ \\\n\xe2\x80\xa8?") + "?/" + '\0' + "\\";
    onnx_model m;
    m.path = m.folder / "\n#error.onnx";
    m.graph.mutable_input(0)->set_name(hostile);
    m.add("Relu", {hostile});
    const std::string header = m.header();
    const std::string first_line = header.substr(0, header.find('\n'));
    BOOST_TEST(first_line ==
               R"(// Imported from "\x0a#error.onnx", whose input is )"
               R"("a\x22\x0a#error\x0d*/ \x5c\x0a\xe2\x80\xa8\x3f\x3f/\x00\x5c" and whose output is "n1_out".)");
    BOOST_TEST(header.find("error", first_line.size()) == std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_name_must_compile) {
    onnx_model m;
    m.add("Relu", {"x"});
    test::write_file(m.path, m.model.SerializeAsString());
    for (const char* name : {"", "2d", "a-b", "../net", "a b", "class", "and", "main", "std", "kiln", "_Net", "a__b",
                             "size_t", "time", "y1", "errno", "NULL", "INT_MAX"})
        test::check_error([&] { kiln::import_onnx(m.path, m.out, name); }, {fmt::format("the name \"{}\"", name)});
    BOOST_TEST(!std::filesystem::exists(m.out));
    for (const char* name : {"model", "VGG11", "resnet_18"})
        BOOST_TEST(std::filesystem::exists(kiln::import_onnx(m.path, m.out, name).weights));
}

BOOST_AUTO_TEST_CASE(absurd_sizes) {
    const std::int64_t huge = std::int64_t{1} << 40;
    for (const auto& [sizes, cause] :
         std::vector<std::pair<ints, std::string>>{{{huge, huge}, "the limit is 2147483647"},
                                                   {{1 << 20, 1 << 20}, "the limit is"},
                                                   {{-1}, "negative"},
                                                   {{1 << 30}, "has 0 bytes"}}) {
        onnx_model m;
        m.add("Conv", {"x", m.claim(sizes).name()});
        m.check_refused({"tensor \"t1\"", cause});
    }
    onnx_model{{3, 1 << 20, 1 << 20}}.check_refused({"input \"x\"", "the limit is"});
    check_refusals({
        {"the limit is", resize(1e5F, 1e5F, {})},
        {"the limit is", [](auto& m) { m.add("ConstantOfShape", {m.list({1 << 30})}); }},
        {"the limits are", weighted("Conv", {2, 4, 3, 3}, {{"pads", ints{huge, 0, 0, 0}}})},
        {"the limit is", with_list("Reshape", {0, huge})},
    });

    onnx_model squares;
    std::string x = "x";
    for (int i = 0; i < 100; ++i) x = squares.add("Pow", {x, squares.number(3)});
    squares.check_refused({"limit of 1000 characters"});

    onnx_model tied{{1024}};
    const std::string shared = tied.weights({1024, 1024});
    x = "x";
    for (int i = 0; i < 1025; ++i) x = tied.add("MatMul", {x, shared});
    tied.check_refused({"parameters, and the limit is 1073741824"});
}

BOOST_AUTO_TEST_CASE(inputs_outputs_and_opsets) {
    onnx_model m;
    m.add("Identity", {"x"});
    m.check_refused({"no layer makes its output"});
    m.graph.add_output();
    m.check_refused({"2 outputs"});
    m.input_axes().mutable_dim(2)->set_dim_param("height");
    m.check_refused({"only the batch may be dynamic"});
    m.claim({}, onnx::TensorProto::FLOAT16);
    m.check_refused({"FLOAT16"});
    m.model.mutable_opset_import(0)->set_version(99);
    m.check_refused({"opset 99"});
}

BOOST_AUTO_TEST_CASE(external_data) {
    const std::vector<float> values{9, 1, 2};
    const std::string bytes{reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
    const test::scratch_folder elsewhere;
    test::write_file(elsewhere.folder / "data", bytes);
    const auto build = [&](onnx_model& m, const std::string& location, const char* offset, const char* length) {
        test::write_file(m.folder / "data", bytes);
        std::filesystem::create_symlink(elsewhere.folder / "data", m.folder / "link");
        m.add("MatMul", {"x", m.external({2, 1}, {{"location", location}, {"offset", offset}, {"length", length}})});
    };
    onnx_model good{{2}};
    build(good, "data", "4", "8");
    good.header();
    BOOST_TEST(good.saved("0.weight") == (std::vector<float>{1, 2}));

    const auto check = [&](const std::string& location, const char* offset, const char* length, const char* cause) {
        onnx_model m{{2}};
        build(m, location, offset, length);
        m.check_refused({"tensor \"t1\"", cause});
    };
    check((elsewhere.folder / "data").string(), "4", "8", "outside the model's folder");
    check("../" + elsewhere.folder.filename().string() + "/data", "4", "8", "outside the model's folder");
    check("link", "4", "8", "outside the model's folder");
    check("absent", "4", "8", "missing");
    check("data", "8", "8", "beyond the 12 bytes");
    check("data", "9223372036854775807", "9223372036854775807", "beyond the 12 bytes");
    check("data", "-4", "8", "not a count");
    check("data", "0", "12", "needs 8");
}

BOOST_AUTO_TEST_CASE(the_input_is_never_overwritten) {
    onnx_model m{{2}};
    m.out = m.folder;
    test::write_file(m.folder / "net.safetensors", "12345678");
    m.add("MatMul", {"x", m.external({2, 1}, {{"location", "net.safetensors"}})});
    test::check_error([&] { m.header(); }, {"net.safetensors would overwrite"});
    BOOST_TEST(test::read_file(m.folder / "net.safetensors") == "12345678");
    m.path = m.folder / "net.hpp";
    test::check_error([&] { m.header(); }, {"net.hpp would overwrite"});
}

BOOST_AUTO_TEST_CASE(a_file_cut_off_at_any_byte_is_refused) {
    onnx_model m;
    m.add("Relu", {m.mix("x")});
    const std::string whole = m.model.SerializeAsString();
    for (std::size_t size = 0; size < whole.size(); ++size) {
        test::write_file(m.path, whole.substr(0, size));
        test::check_error([&] { kiln::import_onnx(m.path, m.out, "net"); }, {"model.onnx", "cut off"});
    }
    BOOST_TEST(!std::filesystem::exists(m.out));
}

BOOST_AUTO_TEST_SUITE_END()
