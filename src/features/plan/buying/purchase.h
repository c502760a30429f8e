/* What to buy: the DRAM total in real modules, with a slow tier or without, and what each costs. */
#pragma once

#include "base/macros.h"

/* Of a GiB, in any currency. The defaults are round figures, and no quotation. */
#define DRAM_PRICE_DEFAULT 8.0
#define SLOW_PRICE_DEFAULT 4.0

struct prices {
	double dram, slow;
};

struct memory_needs {
	uint64_t dram_bytes, slow_bytes; /* side by side */
	uint64_t dram_alone_bytes;
	uint64_t dram_installed, slow_installed;
	unsigned int sockets;
};

struct module_order {
	unsigned int modules; /* of DRAM, the same number on each socket */
	uint64_t module_bytes;
	uint64_t dram_bytes, slow_bytes;
	double cost;
};

enum purchase_verdict {
	BUY_NOTHING,   /* what is installed will do */
	BUY_DRAM_ONLY, /* a slow tier does not pay */
	BUY_TIERED,
};

struct purchase {
	enum purchase_verdict verdict;
	/* For a machine that is filled from empty. */
	struct module_order tiered, dram_alone;
	bool tier_pays;
	double saving; /* of the cheaper order, against DRAM alone */
	struct prices prices;
};

struct purchase purchase_decide(const struct memory_needs *needs, struct prices prices);
