/*
 * Writes a recording whose samples are drawn at random, with known shares.
 *
 * usage: make_shares FILE loads|stores|timer SEED SAMPLES PROCESS:MAPPING:TYPE:WEIGHT...
 *
 * TYPE is ram, pmem, cxl or none. Process ids and addresses differ with the seed.
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>

#include "support/synth.h"

#define PARTS_MAX 64
#define MAPPING_BYTES MIB

struct part {
	uint32_t pid;
	uint64_t address, physical;
	double weight;
};

static void add_mapping(struct buffer *out, const struct part *part, const char *name)
{
	size_t at = record_begin(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);

	buffer_add_u32(out, part->pid);
	buffer_add_u32(out, part->pid);
	buffer_add_u64(out, part->address);
	buffer_add_u64(out, MAPPING_BYTES);
	buffer_add_zeros(out, 4 * sizeof(uint64_t)); /* offset, device, inode and generation */
	buffer_add_u32(out, PROT_READ);
	buffer_add_u32(out, MAP_SHARED);
	record_add_string(out, name);
	record_add_origin(out, part->pid, part->pid, 1, 0, synth_event_id(0));
	record_end(out, at);
}

static void add_name(struct buffer *out, const struct part *part, const char *name)
{
	size_t at = record_begin(out, PERF_RECORD_COMM, 0);

	buffer_add_u32(out, part->pid);
	buffer_add_u32(out, part->pid);
	record_add_string(out, name);
	record_add_origin(out, part->pid, part->pid, 1, 0, synth_event_id(0));
	record_end(out, at);
}

static struct part add_part(struct synth *synth, char *text, uint32_t pid)
{
	const char *process = strsep(&text, ":"), *mapping = strsep(&text, ":");
	const char *type = strsep(&text, ":");
	struct part part = { pid, pid * GIB };

	if (!text)
		errx(2, "write PROCESS:MAPPING:TYPE:WEIGHT");
	part.weight = strtod(text, NULL);
	if (!string_equal(type, "none"))
		part.physical = string_equal(type, "ram")    ? SYNTH_RAM
				: string_equal(type, "pmem") ? SYNTH_PMEM
							     : SYNTH_CXL;
	add_name(&synth->records, &part, process);
	add_mapping(&synth->records, &part, mapping);
	return part;
}

int main(int argc, char **argv)
{
	struct part parts[PARTS_MAX] = { 0 };
	int count = argc - 5;
	struct synth synth;
	double total = 0;
	uint64_t state;

	if (count < 1 || count > PARTS_MAX)
		errx(2, "usage: make_shares FILE loads|stores|timer SEED SAMPLES PART...");
	state = strtoull(argv[3], NULL, 10);
	synth_init(&synth);
	if (string_equal(argv[2], "timer"))
		synth_add_measurement(&synth, SOURCE_TIMER, ACCESS_LOADS);
	else
		synth_add_measurement(&synth, SOURCE_PEBS, access_from_name(argv[2]));
	synth_begin(&synth, argv[1]);
	for (int i = 0; i < count; i++) {
		parts[i] = add_part(&synth, argv[5 + i], (uint32_t)(100 * state) + (uint32_t)i);
		total += parts[i].weight;
	}
	for (uint64_t i = 0, samples = strtoull(argv[4], NULL, 10); i < samples; i++) {
		double draw = synth_uniform(&state) * total;
		const struct part *part = parts;

		while (part < parts + count - 1 && (draw -= part->weight) >= 0)
			part++;
		synth_sample(&synth, (struct synth_sample){ .pid = part->pid,
							    .tid = part->pid,
							    .time = NS_PER_SEC + i * NS_PER_MS,
							    .addr = part->address,
							    .phys_addr = part->physical,
							    .period = 1000 });
	}
	synth_finish(&synth);
	return 0;
}
