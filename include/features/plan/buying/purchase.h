/* From a workload's need to a host's: the DRAM to install item by item, and the order for it. */
#pragma once

#include "features/plan/evidence/sockets.h"
#include "model/model.h"
#include "options/what_if.h"

#define ITEM(item, key, title) item,
enum dram_item {
#include "dram_items.def"
	DRAM_ITEMS,
};

enum spare_item {
#include "spare_items.def"
	SPARE_ITEMS,
};
#undef ITEM

/* What a host holds beside the workload, by the kernel's counters. In bytes. */
struct ledger {
	bool is_known;
	bool knows_workload; /* its resident size; else the slow tier's figures are unknown too */
	double items[DRAM_ITEMS][PLAN_SOCKETS + 1];
	double dram_by_socket[PLAN_SOCKETS + 1], slow_by_socket[PLAN_SOCKETS + 1];
	double spare[SPARE_ITEMS];
	double dram_installed, others_on_slow;
	double struct_pages; /* for each byte of any tier */
	double workload_anonymous, workload_locked;
};

/* The workload's bytes, by where a plan puts them. */
struct workload_parts {
	double hot, code, locked; /* in DRAM */
	double cold;
	bool cold_takes_memory;	 /* else it goes to a disk, or into the compressed part of @hot */
	const double *by_socket; /* weights for the first three; may be NULL */
};

/* In whole bytes, so that the items add up to the total. */
struct plan_dram {
	bool lacks_counters; /* then all else is 0 */
	bool lacks_workload; /* then the last two are too low */
	double items[DRAM_ITEMS][PLAN_SOCKETS + 1], spare[SPARE_ITEMS];
	double total, installed, slow_installed;
	double slow_needed, no_slow_total;
};

struct module_order {
	double modules;	   /* of DRAM, the same number on each socket */
	double module_gib; /* 0 if hosts differ in it */
	double dram_gib, slow_gib;
	double cost; /* NAN without prices */
};

enum purchase_verdict {
	BUY_NOTHING,   /* what is installed will do */
	BUY_DRAM_ONLY, /* a slow tier does not pay */
	BUY_TIERED,
};

struct purchase {
	enum purchase_verdict verdict;
	size_t short_hosts; /* whose verdict is to buy */
	/* For a machine that is filled from empty. The first is one of the other two. */
	struct module_order order, tiered, dram_alone;
	bool tier_pays; /* without prices: at some price */
	double modules_a_socket;
};

double sum_of_sockets(const double by_socket[PLAN_SOCKETS + 1]);

void ledger_read(struct ledger *ledger, const struct model *model, struct notes *notes);
/* Takes out page cache that the workload holds and does not map. */
void ledger_remove_cache(struct ledger *ledger, double bytes);
/* Takes out what other recordings of the same time have shown to be a workload too. */
void ledger_remove_others(struct ledger *ledger, double bytes);
/* The workload grows by the factor @growth, all but its code, and so do the page tables. */
struct plan_dram ledger_add_up(const struct ledger *ledger, struct workload_parts parts,
			       double growth, double headroom);
/* What is left for the workload of @installed DRAM, beside a tier of @slow bytes. */
double ledger_room(const struct ledger *ledger, double growth, double headroom, double installed,
		   double slow);
void plan_dram_add(struct plan_dram *sum, const struct plan_dram *more);

struct purchase purchase_decide(const struct plan_dram *dram, unsigned int sockets,
				struct prices prices);
void purchase_add(struct purchase *sum, const struct purchase *more);
/* The slow tier's price over DRAM's at which it costs as much as it saves; NAN if it saves none. */
double purchase_break_even(const struct purchase *purchase);
