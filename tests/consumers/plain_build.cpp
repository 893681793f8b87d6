// Built with no -march, OpenMP or zlib: predict.hpp must work on its own, on whatever vectors are left.
#include <vector>

#include <kiln/predict.hpp>

int main() {
    kiln::model<kiln::network<kiln::input<1, 2, 2>, kiln::conv<1, kiln::kernel<2>, kiln::no_bias>, kiln::relu>> net;
    for (float& weight : net.parameter<"0.weight">()) weight = 2;
    std::vector<float> outputs(2);
    kiln::predictor{net}(std::vector<float>{1, 2, 3, 4, -1, -2, -3, -4}, outputs);
    return outputs == std::vector<float>{20, 0} ? 0 : 1;
}
