/* Any bytes as a what-if file. */
#include <stdlib.h>

#include "base/text.h"
#include "options/what_if.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer text = { 0 };
	struct what_if what_if;
	struct error err = { 0 };

	if (!text_normalize(&text, data, size) && text.data) {
		bool is_sound = what_if_parse(&what_if, text.data, &err)
					? err.message[0] != '\0'
					: what_if.data_growth > 0 && what_if.process_growth > 0;

		if (!is_sound)
			abort();
	}
	buffer_free(&text);
	return 0;
}
