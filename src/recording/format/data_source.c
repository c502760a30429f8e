#include "recording/format/data_source.h"

/* Level numbers, of which older kernel headers lack some. */
enum {
	NUMBER_L1 = 0x1,
	NUMBER_L2 = 0x2,
	NUMBER_L3 = 0x3,
	NUMBER_L2_MISS_BUFFER = 0x5,
	NUMBER_UNCACHED = 0x8,
	NUMBER_CXL = 0x9,
	NUMBER_IO = 0xa,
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
#define DATA2_REMOTE (UINT64_C(1) << 4)
#define DATA3_LOAD (UINT64_C(1) << 0)
#define DATA3_STORE (UINT64_C(1) << 1)
#define DATA3_L1_MISS (UINT64_C(1) << 7)
#define DATA3_JOINS_MISS (UINT64_C(1) << 16)
#define DATA3_LINEAR_VALID (UINT64_C(1) << 17)
#define DATA3_PHYSICAL_VALID (UINT64_C(1) << 18)
#define DATA3_L2_MISS (UINT64_C(1) << 20)
#define DATA3_LATENCY_SHIFT 32

/*
 * With memory encryption (SME), one bit of a physical address marks the page as encrypted: bit 47
 * on Zen 1 and 2, and bit 51 since. The kernel passes IBS's register on as it is.
 */
#define ENCRYPTION_BITS (UINT64_C(1) << 47 | UINT64_C(1) << 51)

const char *served_by_name(enum served_by level)
{
	static const char *const names[SERVED_LEVELS] = {
#define SERVED_BY(enumerator, name) name,
#include "served_by.def"
	};

	return names[level];
}

/* Kernels fill in the older bits, the newer number, or both. The first rule that fits decides. */
static enum served_by served_by_level(uint64_t data_src)
{
	static const struct {
		uint64_t bits, number;
		enum served_by level;
	} rules[] = {
		{ PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, 0, SERVED_BY_REMOTE_RAM },
		{ 0, PERF_MEM_LVLNUM_PMEM, SERVED_BY_SLOW_MEMORY },
		{ 0, NUMBER_CXL, SERVED_BY_SLOW_MEMORY },
		{ PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, SERVED_BY_LOCAL_RAM },
		{ PERF_MEM_LVL_IO, NUMBER_IO, SERVED_UNCACHED },
		{ PERF_MEM_LVL_UNC, NUMBER_UNCACHED, SERVED_UNCACHED },
		{ PERF_MEM_LVL_MISS, 0, SERVED_UNKNOWN }, /* it names what did not serve it */
		{ PERF_MEM_LVL_L1, NUMBER_L1, SERVED_BY_L1 },
		{ PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, SERVED_BY_FILL_BUFFER },
		{ 0, NUMBER_L2_MISS_BUFFER, SERVED_BY_FILL_BUFFER },
		{ PERF_MEM_LVL_L2, NUMBER_L2, SERVED_BY_L2 },
		{ PERF_MEM_LVL_L3, 0, SERVED_BY_L3 },
		{ PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, 0, SERVED_BY_OTHER_CACHE },
		{ 0, NUMBER_L3, SERVED_BY_L3 },
	};
	uint64_t bits = data_src >> PERF_MEM_LVL_SHIFT,
		 number = data_src >> PERF_MEM_LVLNUM_SHIFT & 0xf;
	bool is_remote = data_src >> PERF_MEM_REMOTE_SHIFT & 1;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		enum served_by level = rules[i].level;

		if (!(bits & rules[i].bits) && (!number || number != rules[i].number))
			continue;
		if (level == SERVED_UNKNOWN && bits & PERF_MEM_LVL_L1)
			return SERVED_BEYOND_L1;
		return level == SERVED_BY_LOCAL_RAM && is_remote ? SERVED_BY_REMOTE_RAM : level;
	}
	return number && number != PERF_MEM_LVLNUM_NA ? SERVED_BY_OTHER_CACHE : SERVED_UNKNOWN;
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
		return SERVED_BY_L1;
	if (!(data3 & DATA3_LOAD) || !from) {
		if (data3 & DATA3_JOINS_MISS)
			return SERVED_BY_FILL_BUFFER;
		if (!(data3 & DATA3_L2_MISS))
			return SERVED_BY_L2;
		return data3 & DATA3_LOAD ? SERVED_UNKNOWN : SERVED_BEYOND_L2;
	}
	if (from == DRAM)
		return data2 & DATA2_REMOTE ? SERVED_BY_REMOTE_RAM : SERVED_BY_LOCAL_RAM;
	if (from == PMEM || from == EXTENSION_MEMORY || from == PEER_MEMORY)
		return SERVED_BY_SLOW_MEMORY;
	if (from == IO)
		return SERVED_UNCACHED;
	/* The first source is the core's own L3: 1 from Zen 4 on, and 2 before. */
	return from == (capabilities & IBS_CAPABILITY_ZEN4 ? 1 : 2) ? SERVED_BY_L3
								    : SERVED_BY_OTHER_CACHE;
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
	/* The driver names a level for every store but one that missed the L2 on its own. */
	if (source.is_store && source.served_by == SERVED_UNKNOWN)
		source.served_by = SERVED_BEYOND_L2;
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

/* A store beyond the L2 may have hit the L3. Counting it errs towards keeping its page in DRAM. */
bool data_source_is(const struct data_source *source, enum access access)
{
	bool is_miss = source->served_by >= SERVED_BEYOND_L2 && source->served_by != SERVED_UNKNOWN;

	if (access == ACCESS_STORES)
		return source->is_store;
	if (access == ACCESS_WAITS)
		return (source->is_load || source->is_store) && is_miss;
	return source->is_load && (access != ACCESS_MISSES || is_miss);
}
