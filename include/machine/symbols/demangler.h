/* Makes the names of C++ and Rust symbols readable. */
#pragma once

#include "base/names.h"

/* Adds @name to @names, readable if it can be. NULL when out of memory. */
const char *demangle_name(struct names *names, const char *name);
