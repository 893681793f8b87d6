// Calls each library that kiln-images and kiln-mpi bring, and prints the size of an embedded file.
#include <csv.h>
#include <fmt/format.h>
#include <mpi.h>

#include <kiln/io/weights.hpp>
#include <opencv2/imgcodecs.hpp>

extern "C" const kiln::embedded_file digits_weights;

int main() {
    int version = 0;
    int subversion = 0;
    MPI_Get_version(&version, &subversion);
    fmt::print("{}\n", digits_weights.size);
    return version >= 3 && cv::haveImageWriter(".png") && csv_strerror(CSV_SUCCESS) != nullptr ? 0 : 1;
}
