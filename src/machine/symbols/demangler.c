#include "machine/symbols/demangler.h"

#include <dlfcn.h>
#include <stdlib.h>

#define MANGLED_LENGTH_MAX 1024 /* the runtime's demangler recurses as deep as a name is long */
#define DEMANGLE_OUT_OF_MEMORY (-1)

const char *demangler_add_name(struct demangler *demangler, struct names *names, const char *name)
{
	const char *added;
	char *readable;
	int status = 0;

	if (!string_starts(name, "_Z") || strlen(name) > MANGLED_LENGTH_MAX)
		return names_add(names, name);
	if (!demangler->has_tried) {
		demangler->has_tried = true;
		demangler->library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NODELETE);
		if (demangler->library)
			demangler->demangle = dlsym(demangler->library, "__cxa_demangle");
	}
	readable = demangler->demangle ? demangler->demangle(name, NULL, NULL, &status) : NULL;
	added = status == DEMANGLE_OUT_OF_MEMORY ? NULL
						 : names_add(names, readable ? readable : name);
	free(readable);
	return added;
}

void demangler_free(struct demangler *demangler)
{
	if (demangler->library)
		dlclose(demangler->library);
	*demangler = (struct demangler){ 0 };
}
