/* Sets of CPUs, nodes or process ids, written "0-3,8". A zeroed list is empty. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

/* Eight times the CPUs that Linux can be built for. */
#define IDLIST_MAX 65536

/* Sorted, without repeats. */
struct idlist {
	int *items;
	size_t count;
	size_t capacity;
};

int idlist_add(struct idlist *list, int id);
/* Adds to @list. Returns -EINVAL for bad text, and for more than IDLIST_MAX ids. */
int idlist_parse(struct idlist *list, const char *text);
bool idlist_has(const struct idlist *list, int id);
void idlist_format(const struct idlist *list, struct buffer *out);
