#include "machine/symbols/demangler.h"

#include <demangle.h>

#include "base/buffer.h"

#define MANGLED_LENGTH_MAX 1024 /* the demangler recurses as deep as a name is long */

static void add_piece(const char *piece, size_t size, void *readable)
{
	buffer_add(readable, piece, size);
}

/* These forms of libiberty's functions allocate nothing; the others exit if that fails. */
static bool demangle(const char *name, struct buffer *readable)
{
	/* Rust's older names are valid C++ names too, so Rust goes first. */
	if (rust_demangle_callback(name, DMGL_PARAMS, add_piece, readable))
		return true;
	buffer_truncate(readable, 0);
	return cplus_demangle_v3_callback(name, DMGL_PARAMS, add_piece, readable);
}

const char *demangle_name(struct names *names, const char *name)
{
	struct buffer readable = { 0 };
	const char *added;

	if (strlen(name) <= MANGLED_LENGTH_MAX && demangle(name, &readable))
		name = buffer_string(&readable);
	added = readable.failed ? NULL : names_add(names, name);
	buffer_free(&readable);
	return added;
}
