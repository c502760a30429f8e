#include "base/text.h"
#include "machine/symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kallsyms table = { 0 };
	struct buffer text = { 0 };
	struct error err = { 0 };

	buffer_add(&text, data, size);
	kallsyms_keep_functions(&text, size % 2);
	kallsyms_add_text(&table, &text, &err);
	if (!text_normalize(&text, data, size))
		kallsyms_add_text(&table, &text, &err);
	vec_foreach(symbol, &table.symbols) {
		const struct kernel_symbol *found = kallsyms_find(&table, symbol->address);

		if (found && found->address != symbol->address)
			abort();
	}
	buffer_free(&text);
	kallsyms_free(&table);
	return 0;
}
