/* What libFuzzer calls, and what its targets share. */
#pragma once

#include "base/macros.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
