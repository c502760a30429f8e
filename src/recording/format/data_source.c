#include "recording/format/data_source.h"

/* Level numbers that older kernel headers lack. */
enum {
	LEVEL_L1 = 0x1,
	LEVEL_UNCACHED = 0x8,
	LEVEL_CXL = 0x9,
	LEVEL_IO = 0xa
};

/* The raw data of ibs_op: a u32 of capabilities, then these registers. */
enum {
	IBS_CTL,
	IBS_RIP,
	IBS_DATA,
	IBS_DATA2,
	IBS_DATA3,
	IBS_LINEAR,
	IBS_PHYSICAL,
	IBS_REGISTERS
};

#define IBS_CAPABILITY_ZEN4 (1U << 11)
#define DATA3_LOAD (UINT64_C(1) << 0)
#define DATA3_STORE (UINT64_C(1) << 1)
#define DATA3_L1_MISS (UINT64_C(1) << 7)
#define DATA3_LINEAR_VALID (UINT64_C(1) << 17)
#define DATA3_PHYSICAL_VALID (UINT64_C(1) << 18)
#define DATA3_LATENCY_SHIFT 32

/*
 * With memory encryption (SME), one bit of a physical address marks the page as encrypted: bit 47
 * on Zen 1 and 2, and bit 51 since. The kernel passes IBS's register on as it is.
 */
#define ENCRYPTION_BITS (UINT64_C(1) << 47 | UINT64_C(1) << 51)

static enum served_by served_by_level(uint64_t data_src)
{
	const uint64_t memory = PERF_MEM_LVL_LOC_RAM | PERF_MEM_LVL_REM_RAM1 |
				PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC;
	const uint64_t cache = PERF_MEM_LVL_L1 | PERF_MEM_LVL_LFB | PERF_MEM_LVL_L2 |
			       PERF_MEM_LVL_L3 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2;
	uint64_t level = data_src >> PERF_MEM_LVL_SHIFT,
		 number = data_src >> PERF_MEM_LVLNUM_SHIFT & 0xf;

	if (level & memory || number == PERF_MEM_LVLNUM_RAM || number == PERF_MEM_LVLNUM_PMEM ||
	    (number >= LEVEL_UNCACHED && number <= LEVEL_IO))
		return SERVED_BY_MEMORY;
	/* A miss in one cache does not say what served the access. */
	if (level & PERF_MEM_LVL_MISS)
		return SERVED_UNKNOWN;
	if (level & cache || (number >= LEVEL_L1 && number != PERF_MEM_LVLNUM_NA))
		return SERVED_BY_CACHE;
	return SERVED_UNKNOWN;
}

/* DATA2 names what answered a load that left the core; Zen 4 has two more bits for it. */
static enum served_by served_by_ibs(uint32_t capabilities, uint64_t data2, uint64_t data3)
{
	enum {
		DRAM = 3,
		PMEM = 6,
		IO = 7,
		EXTENSION_MEMORY = 8,
		PEER_MEMORY = 12
	};
	uint64_t from = (data2 & 7) | (capabilities & IBS_CAPABILITY_ZEN4 ? data2 >> 3 & 0x18 : 0);

	if (!(data3 & DATA3_L1_MISS))
		return SERVED_BY_CACHE;
	if (!(data3 & DATA3_LOAD))
		return SERVED_UNKNOWN;
	if (from == DRAM || from == PMEM || from == IO || from == EXTENSION_MEMORY ||
	    from == PEER_MEMORY)
		return SERVED_BY_MEMORY;
	return SERVED_BY_CACHE;
}

static struct data_source from_ibs_registers(struct sample_bytes raw)
{
	struct cursor cursor = cursor_over(raw.at, raw.size);
	uint32_t capabilities = cursor_u32(&cursor);
	uint64_t registers[IBS_REGISTERS], data3;

	for (size_t i = 0; i < IBS_REGISTERS; i++)
		registers[i] = cursor_u64(&cursor);
	data3 = registers[IBS_DATA3];
	return (struct data_source){
		.is_load = data3 & DATA3_LOAD,
		.is_store = data3 & DATA3_STORE,
		.served_by = served_by_ibs(capabilities, registers[IBS_DATA2], data3),
		.latency = data3 & DATA3_LOAD ? (uint16_t)(data3 >> DATA3_LATENCY_SHIFT) : 0,
		.virtual_address = data3 & DATA3_LINEAR_VALID ? registers[IBS_LINEAR] : 0,
		.physical_address = data3 & DATA3_PHYSICAL_VALID ? registers[IBS_PHYSICAL] : 0,
	};
}

static bool is_in_guest(const struct sample *sample)
{
	unsigned int mode = sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

struct data_source data_source_of(const struct sample *sample, bool is_ibs)
{
	uint64_t data_src = sample_data_src(sample);
	struct data_source source = {
		.is_load = data_src & PERF_MEM_OP_LOAD,
		.is_store = data_src & PERF_MEM_OP_STORE,
		.served_by = served_by_level(data_src),
		.latency = sample_latency(sample),
		.virtual_address = sample_addr(sample),
		.physical_address = sample_phys_addr(sample),
	};
	uint64_t translated = source.physical_address;

	if (!is_ibs)
		return source;
	if (sample_has(sample, PERF_SAMPLE_RAW) &&
	    !((source.is_load || source.is_store) && translated))
		source = from_ibs_registers(sample->raw);
	if (!source.physical_address)
		source.physical_address = translated;
	source.physical_address &= ~ENCRYPTION_BITS;
	/* A guest's own address means nothing among the mappings of its hypervisor process. */
	if (is_in_guest(sample))
		source.virtual_address = 0;
	return source;
}

bool data_source_is(const struct data_source *source, enum access access)
{
	if (access == ACCESS_STORES)
		return source->is_store;
	if (access == ACCESS_WAITS)
		return (source->is_load || source->is_store) &&
		       source->served_by == SERVED_BY_MEMORY;
	return source->is_load &&
	       (access != ACCESS_MISSES || source->served_by == SERVED_BY_MEMORY);
}
