// An input is an ONNX file, which becomes a header and a weight file.
#include <kiln/io/onnx.hpp>

#include "support.hpp"

void fuzz::read(const std::string& input) {
    // The external data that the seeds name.
    for (const char* name : {"data", "picture_dynamo.onnx.data"}) file_of(name, std::string(2048, '\1'));
    attempt([&] { kiln::import_onnx(file_of("model.onnx", input), folder() / "out", "net"); });
}
