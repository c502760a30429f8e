/* The names of flag bits, as a tracepoint's format spells them for __print_flags(). */
#pragma once

#include "base/buffer.h"

#define FLAG_NAMES_MAX 96

struct flag_name {
	uint64_t mask;
	char name[32];
};

/* Combinations come before their parts. A zeroed list is empty. */
struct flag_names {
	struct flag_name items[FLAG_NAMES_MAX];
	size_t count;
};

/* Takes the first list in @format. A mask that is no constant expression is left out. */
void flag_names_parse(struct flag_names *names, const char *format);

/* 0 if there is no such name. */
uint64_t flag_names_mask(const struct flag_names *names, const char *name);

/* Appends "GFP_KERNEL|__GFP_ZERO", with any bits that have no name in hex. */
void flag_names_format(const struct flag_names *names, uint64_t flags, struct buffer *out);
