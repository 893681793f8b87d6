// An input is a weight file for the network of tests/io/format_1.safetensors.
#include <kiln/io/pretrained.hpp>
#include <kiln/net.hpp>

#include "support.hpp"

using namespace kiln;

namespace {

template <class... Head>
using body_and =
    network<input<2, 4, 4>, seq<conv<3, stride<2, 1>, pad<1>, dilation<1, 2>>, leaky_relu<0.1>, batchnorm<>>, dropout<>,
            Head...>;
using saved = body_and<residual<conv<3, kernel<1>>, relu>, adaptive_avg_pool<2>>;
using with_new_head = body_and<flatten, linear<2>>;

}  // namespace

void fuzz::read(const std::string& input) {
    const std::filesystem::path path = file_of("weights.safetensors", input);
    attempt([&] { save(load<saved>(path), folder() / "again.safetensors"); });
    attempt([&] { load<saved>(std::as_bytes(std::span(input)), normalisation::none()); });
    attempt([&] {
        model<with_new_head> net{seed{1}};
        load_pretrained(net, path);
    });
}
