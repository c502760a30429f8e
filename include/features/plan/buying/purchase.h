/* From a workload's need to a host's: the DRAM to install item by item, and the order for it. */
#pragma once

#include "features/plan/buying/what_if.h"
#include "features/plan/evidence/role.h"
#include "model/model.h"

enum dram_item {
	DRAM_HOT_SET,
	DRAM_CODE,
	DRAM_KERNEL,
	DRAM_BOOT,
	DRAM_PAGE_TABLES,
	DRAM_SLOW_STRUCT_PAGES,
	DRAM_OWN_STRUCT_PAGES,
	DRAM_HUGETLB,
	DRAM_LOCKED,
	DRAM_OTHER_PROCESSES,
	DRAM_HEADROOM,
	DRAM_ITEMS,
};

/* Memory in use that the kernel gives back when it is short, or has lent: it is in no total. */
enum spare_item {
	SPARE_PAGE_CACHE, /* that is not the workload's */
	SPARE_SLAB,
	SPARE_ZFS_CACHE,
	SPARE_BALLOON,
	SPARE_ITEMS,
};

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

struct plan_dram {
	bool is_known, knows_workload;
	size_t hosts;
	uint64_t by_socket[PLAN_SOCKETS + 1][DRAM_ITEMS];
	uint64_t items[DRAM_ITEMS], spare[SPARE_ITEMS];
	uint64_t total;
	uint64_t installed, slow_installed;
	uint64_t slow_needed, no_slow_total;
};

struct module_order {
	unsigned int modules;  /* of DRAM, the same number on each socket */
	uint64_t module_bytes; /* 0 if hosts differ in it */
	uint64_t dram_bytes, slow_bytes;
	double cost; /* NAN without prices */
};

enum purchase_verdict {
	BUY_NOTHING,   /* what is installed will do */
	BUY_DRAM_ONLY, /* a slow tier does not pay */
	BUY_TIERED,
};

struct purchase {
	enum purchase_verdict verdict;
	/* For a machine that is filled from empty. The first is one of the other two. */
	struct module_order order, tiered, dram_alone;
	bool tier_pays;	   /* without prices: at some price */
	double break_even; /* the slow tier's price over DRAM's at which both cost the same */
	unsigned int modules_a_socket;
};

/* @cache_bytes is the workload's page cache that it does not map. */
int ledger_read(struct ledger *ledger, const struct model *model, double cache_bytes,
		struct notes *notes);
/* Page tables grow with the workload. */
double ledger_contents(const struct ledger *ledger, double growth);
/* Takes out what other recordings of the same time have shown to be a workload too. */
void ledger_remove_others(struct ledger *ledger, double bytes);
struct plan_dram ledger_add_up(const struct ledger *ledger, struct workload_parts parts,
			       double growth, double headroom);
/* The part of @installed DRAM that is left for contents, beside a tier of @slow bytes. */
double ledger_room(const struct ledger *ledger, double headroom, double installed, double slow);
void plan_dram_add(struct plan_dram *sum, const struct plan_dram *more);

struct purchase purchase_decide(const struct plan_dram *dram, unsigned int sockets,
				struct prices prices);
void purchase_add(struct purchase *sum, const struct purchase *more);
