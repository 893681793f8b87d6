// Compiled once for each -march, with FUNCTION as another name each time.
#include <vector>

#include <kiln/predict.hpp>

/// Prints the instruction set that it was compiled for, and 20.
void FUNCTION() {
    kiln::model<kiln::network<kiln::input<1, 2, 2>, kiln::conv<1, kiln::kernel<2>, kiln::no_bias>, kiln::relu>> net;
    for (float& weight : net.parameter<"0.weight">()) weight = 2;
    std::vector<float> output(1);
    kiln::predictor{net}(std::vector<float>{1, 2, 3, 4}, output);
    fmt::print("{} {}\n", kiln::cpu::instruction_set(), output[0]);
}
