/* Makes the names of C++ functions readable, with the C++ runtime if this machine has one. */
#pragma once

#include "base/names.h"

/* Starts zeroed. The library is loaded at the first name that needs it. */
struct demangler {
	bool has_tried;
	void *library;
	char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
};

/* Adds @name to @names, readable if it can be. NULL when out of memory. */
const char *demangler_add_name(struct demangler *demangler, struct names *names, const char *name);
void demangler_free(struct demangler *demangler);
