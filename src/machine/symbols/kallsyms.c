#include "machine/symbols/kallsyms.h"

#include <ctype.h>

#include "base/text.h"

/* The list has no sizes. This keeps the last function of a module from claiming what follows. */
#define FUNCTION_SIZE_MAX (128 * KIB)
#define ADDRESS_DIGITS_MIN 8
#define ADDRESS_DIGITS_MAX 16

enum line_kind {
	LINE_PROSE,
	LINE_BROKEN,
	LINE_DATA,
	LINE_FUNCTION,
};

static bool is_function_type(char type)
{
	return type == 't' || type == 'T' || type == 'w' || type == 'W';
}

/* Ends the word at *@rest, and moves on to the next. */
static char *take_word(char **rest)
{
	char *word = *rest, *at = word;

	/* Most characters pass the first test. */
	while (*at > ' ' || (*at && !isblank((unsigned char)*at)))
		at++;
	while (isblank((unsigned char)*at))
		*at++ = '\0';
	*rest = at;
	return word;
}

/* With strtoull(), kmem stat takes a fifth longer on a short recording. */
static bool take_address(char **rest, uint64_t *address)
{
	char *at = *rest + ((*rest)[0] == '0' && tolower((unsigned char)(*rest)[1]) == 'x' ? 2 : 0);
	uint64_t value = 0;
	size_t digits = 0;

	for (; isxdigit((unsigned char)at[digits]); digits++)
		value = value << 4 | (uint64_t)((at[digits] & 15) + 9 * (at[digits] >> 6));
	*address = value;
	if (digits < ADDRESS_DIGITS_MIN || digits > ADDRESS_DIGITS_MAX ||
	    (at[digits] && !isblank((unsigned char)at[digits])))
		return false;
	*rest = at + digits;
	take_word(rest);
	return true;
}

static enum line_kind parse_line(char *line, struct kernel_symbol *symbol)
{
	const char *type;

	while (*line == '>' || isblank((unsigned char)*line)) /* quoted in a mail */
		line++;
	if (!take_address(&line, &symbol->address))
		return LINE_PROSE;
	type = take_word(&line);
	symbol->name = take_word(&line);
	symbol->module = NULL;
	if (!type[0] || type[1] || !symbol->name[0])
		return LINE_BROKEN;
	if (*line == '[') {
		line[strcspn(line, "]")] = '\0';
		symbol->module = line + 1;
	}
	return is_function_type(type[0]) ? LINE_FUNCTION : LINE_DATA;
}

/* Of several names for one address the last is found, so marks such as _stext go first. */
static int compare_symbols(const void *first, const void *second)
{
	const struct kernel_symbol *a = first, *b = second;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	if (strspn(a->name, "_") != strspn(b->name, "_"))
		return COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
	return strcmp(b->name, a->name);
}

static int add_function(struct kallsyms *table, struct kernel_symbol symbol, struct error *err)
{
	if (symbol.name[0] == '_' && !symbol.module) {
		if (string_equal(symbol.name, "_text"))
			table->text_start = symbol.address;
		else if (string_equal(symbol.name, "_stext"))
			table->stext_start = symbol.address;
		else if (string_starts(symbol.name, "__pfx_")) /* padding before a function */
			return 0;
	}
	if (table->symbols.count == KALLSYMS_MAX)
		return error_set(err, E2BIG, "it has more than %d functions, which is the limit",
				 KALLSYMS_MAX);
	return vec_append(&table->symbols, symbol);
}

static int add_lines(struct kallsyms *table, struct lines *lines, struct error *err)
{
	size_t before = table->symbols.count, hidden = 0;
	struct kernel_symbol symbol;
	char *line;
	int ret = 0;

	while (!ret && (line = lines_next(lines))) {
		enum line_kind kind = parse_line(line, &symbol);

		if (kind == LINE_BROKEN)
			return error_set(
				err, EINVAL,
				"line %u is not 'ADDRESS TYPE NAME': it may have been cut or wrapped",
				lines->number);
		if (kind == LINE_FUNCTION && symbol.address)
			ret = add_function(table, symbol, err);
		else
			hidden += kind == LINE_FUNCTION;
	}
	if (ret || table->symbols.count > before)
		return ret;
	if (hidden)
		return error_set(
			err, EPERM,
			"its addresses are all zero: save it again with 'sudo cat /proc/kallsyms'");
	return error_set(err, EINVAL,
			 "it lists no kernel function: save one with 'sudo cat /proc/kallsyms'");
}

/* The kernel's own list is in order but for the names of one address, and modules follow it. */
static void sort_symbols(struct kallsyms *table)
{
	struct kernel_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, sorted = 1;
	uint64_t lowest_later = UINT64_MAX;

	while (sorted < count && symbols[sorted - 1].address <= symbols[sorted].address)
		sorted++;
	for (size_t i = sorted; i < count; i++)
		lowest_later = MIN_OF(lowest_later, symbols[i].address);
	for (size_t at = 0, end = 1; at < count; at = end++) {
		if (symbols[at].address >= lowest_later)
			end = count;
		while (end < count && symbols[end].address == symbols[at].address)
			end++;
		if (end - at > 1)
			qsort(symbols + at, end - at, sizeof(*symbols), compare_symbols);
	}
}

int kallsyms_add_text(struct kallsyms *table, struct buffer *text, struct error *err)
{
	size_t before = table->symbols.count;
	struct lines lines;
	int ret;

	buffer_add_char(text, '\n');
	if (text->failed || vec_append(&table->texts, text->data)) {
		buffer_free(text);
		return -ENOMEM;
	}
	lines = (struct lines){ .rest = text->data };
	*text = (struct buffer){ 0 };
	ret = add_lines(table, &lines, err);
	if (ret)
		table->symbols.count = before;
	else
		sort_symbols(table);
	return ret;
}

void kallsyms_keep_functions(struct buffer *text, bool modules_only)
{
	size_t kept = 0;

	for (size_t at = 0, length; at < text->size; at += length) {
		const char *line = text->data + at, *end = strchrnul(line, '\n');
		const char *space = memchr(line, ' ', (size_t)(end - line));

		length = MIN_OF((size_t)(end - line) + 1, text->size - at);
		if (!space || !is_function_type(space[1]) || line + strspn(line, "0") == space ||
		    (modules_only && end[-1] != ']'))
			continue;
		memmove(text->data + kept, line, length);
		kept += length;
	}
	buffer_truncate(text, kept);
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address)
{
	const struct kernel_symbol *found = table->symbols.items;

	if (!table->symbols.count || address < found->address)
		return NULL;
	for (size_t left = table->symbols.count; left > 1; left -= left / 2)
		found = found[left / 2].address <= address ? found + left / 2 : found;
	if (address - found->address >= FUNCTION_SIZE_MAX || string_equal(found->name, "_etext") ||
	    string_equal(found->name, "_einittext"))
		return NULL;
	return found;
}

void kallsyms_free(struct kallsyms *table)
{
	vec_foreach(text, &table->texts)
		free(*text);
	vec_free(&table->texts);
	vec_free(&table->symbols);
	*table = (struct kallsyms){ 0 };
}
