/* A type says what memory is. Its tier says how it counts: all sizing and moving goes by tier. */
#pragma once

/* From the fastest to the slowest, so loops over tiers give the order of a table. */
enum memory_tier {
	TIER_UNKNOWN, /* not RAM, or nothing tells; null in JSON */
	TIER_FAST,    /* better than the CPUs' DRAM, such as HBM */
	TIER_DRAM,    /* the other socket's included */
	TIER_SLOW,    /* persistent memory, CXL and whatever else is shown to be slower */
	TIER_DEVICE,  /* a GPU's; it is in no total of what to buy */
	MEMORY_TIERS,
};

/* "fast", "dram", "slow" or "device"; NULL for TIER_UNKNOWN, so value_text() makes it null. */
const char *memory_tier_name(enum memory_tier tier);
extern const char *const memory_tier_names[MEMORY_TIERS];

/* The reverse, in any case. TIER_UNKNOWN for any other word. */
enum memory_tier memory_tier_parse(const char *word);

/* The tier that a name such as "DDR5" or "CXL expander" implies, or TIER_UNKNOWN. */
enum memory_tier memory_tier_of_name(const char *name);
