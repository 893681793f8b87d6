#pragma once

/// Image folders, label tables, masks, and predicting on a file. It needs OpenCV's core and imgcodecs, and libcsv.

#include <kiln/images/classifier.hpp>
#include <kiln/images/label_table.hpp>
#include <kiln/images/load.hpp>
#include <kiln/images/masks.hpp>
