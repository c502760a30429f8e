/* /proc/iomem as an interval tree, from the kernel's text or from a copy that a person made. */
#pragma once

#include "base/error.h"
#include "base/names.h"
#include "base/vec.h"

#define IOMEM_TEXT_MAX (8 * MIB)
#define IOMEM_RANGES_MAX 100000
#define IOMEM_DEPTH_MAX 64
#define IOMEM_NONE (-1)

struct iomem_range {
	uint64_t start;
	uint64_t end; /* inclusive */
	const char *name;
	int parent; /* the index of the smallest range around it, or IOMEM_NONE */
	unsigned int depth;
	unsigned int line;
};

/* In pre-order: by address, each range before those inside it. A zeroed one is empty. */
struct iomem {
	VEC(struct iomem_range) ranges;
	struct names names;
};

/*
 * Parses text that text_normalize() has cleaned. Ranges nest by their addresses; indentation is
 * ignored. Prompts, quoting and notes are passed over, but a line that looks like a range and is
 * not one is an error. So is a map of zeros, with -EPERM.
 */
int iomem_parse(struct iomem *iomem, const char *text, struct error *err);

/* The index of the innermost range that holds @address, or IOMEM_NONE. */
int iomem_find(const struct iomem *iomem, uint64_t address);

void iomem_free(struct iomem *iomem);

/* Matches a label such as "System RAM" at the start of @name, whatever the case or the suffix. */
bool iomem_name_is(const char *name, const char *label);
