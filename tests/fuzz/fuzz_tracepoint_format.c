#include <stdlib.h>

#include "recording/format/flag_names.h"
#include "recording/format/tracepoints.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "ptr", "name", "gfp_flags" };
	struct tracepoint_field fields[ARRAY_SIZE(names)];
	struct buffer text = { 0 }, flags = { 0 };
	struct flag_names flag_names;
	uint64_t id;

	buffer_add(&text, data, size);
	/* No text may pass for a lack of memory. */
	if (tracepoint_parse(buffer_string(&text), names, fields, ARRAY_SIZE(names), &id) ==
	    -ENOMEM)
		abort();
	flag_names_parse(&flag_names, buffer_string(&text));
	flag_names_format(&flag_names, size, &flags);
	buffer_free(&text);
	buffer_free(&flags);
	return 0;
}
