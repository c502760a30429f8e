/* The kernel's functions by address, from text in the form of /proc/kallsyms. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"

#define KALLSYMS_TEXT_MAX (128 * MIB)
#define KALLSYMS_MAX 4000000

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* NULL for the kernel itself */
};

/* A zeroed table is empty. Names last as long as it does. */
struct kallsyms {
	VEC(struct kernel_symbol) symbols; /* by rising address */
	VEC(char *) texts;
	uint64_t text_start, stext_start; /* of _text and _stext, which differ from boot to boot */
};

/*
 * Adds the functions in @text, which it takes over and leaves empty. Lines that are no symbols,
 * such as a title, are passed over. Returns -EPERM if all addresses are hidden, -EINVAL if there
 * is no function or a symbol's line is broken, and -E2BIG past the limit.
 */
int kallsyms_add_text(struct kallsyms *table, struct buffer *text, struct error *err);

/* Cuts the kernel's own @text down to its functions whose addresses are not hidden. */
void kallsyms_keep_functions(struct buffer *text, bool modules_only);

/* The function that holds @address, or NULL. It moves when more are added. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address);

/* Leaves @table empty. */
void kallsyms_free(struct kallsyms *table);
