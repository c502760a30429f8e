/*
 * Writes the input of the attribution benchmark: processes that run this program's own code and
 * load from a file, a heap and two anonymous ranges, sampled on several CPUs.
 *
 * usage: make_attribution_input FILE SAMPLES PROCESSES
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine/proc/maps.h"
#include "support/synth.h"
#include "support/synth_tasks.h"

#define FIRST_PID 1000
#define CPUS 2
#define SAMPLES_PER_RING 2000
#define SAMPLES_PER_TIME_SLICE 16
#define FUNCTIONS 64
#define DATA_START UINT64_C(0x7e0000000000)
#define DATA_SIZE (64 * MIB)

static const char *const data_names[] = { "/data/table", MAP_NAME_ANONYMOUS, "[heap]",
					  MAP_NAME_ANONYMOUS };

struct program {
	struct proc_maps maps;
	struct build_id build_id;
	uint64_t functions[FUNCTIONS]; /* an address in each */
};

static void read_program(struct program *program)
{
	struct symbol_table table = { 0 };
	struct elf_file file;
	uint64_t base = 0;

	if (proc_maps_read(&program->maps, &(struct sysroot){ 0 }, getpid()) ||
	    !elf_file_open(&file, "/proc/self/exe") ||
	    elf_file_read_symbols(&file, SYMBOL_FUNCTIONS, "", (const char *[]){ NULL }, &table) ||
	    table.symbols.count < FUNCTIONS)
		errx(1, "cannot read this program's own symbols");
	vec_foreach(map, &program->maps)
		if (!base && map->protection & PROT_EXEC)
			base = map->start - map->offset;
	for (size_t i = 0; i < FUNCTIONS; i++) {
		const struct symbol *symbol =
			&table.symbols.items[i * (table.symbols.count / FUNCTIONS)];

		program->functions[i] = base + symbol->start + symbol->size / 2;
	}
	program->build_id = file.build_id;
	elf_file_close(&file);
	symbol_table_free(&table);
}

static void add_process(struct synth *synth, const struct program *program, uint32_t pid)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%u", pid % 10);
	synth_name(&synth->records, 0, pid, pid, name);
	vec_foreach(map, &program->maps) {
		struct mmap_record record = { pid,
					      pid,
					      map->start,
					      map->end - map->start,
					      map->offset,
					      .protection = (uint32_t)map->protection,
					      .name = map->name };

		if (string_equal(map->name, program->maps.items[0].name))
			record.build_id = program->build_id;
		if (*map->name == '/')
			synth_map(&synth->records, 0, record);
	}
	for (size_t i = 0; i < ARRAY_SIZE(data_names); i++)
		synth_map(&synth->records, 0,
			  (struct mmap_record){ pid, pid, DATA_START + 2 * i * DATA_SIZE, DATA_SIZE,
						.protection = PROT_READ, .name = data_names[i] });
}

/* A few functions make most loads, and each has its own data. A process uses a part of them. */
static void add_sample(struct synth *synth, const struct program *program, uint64_t *random,
		       struct synth_sample sample)
{
	size_t function = (size_t)__builtin_ctzll(synth_random(random) | UINT64_C(1) << 15);
	size_t data = function % ARRAY_SIZE(data_names);
	uint64_t offset = synth_random(random) % DATA_SIZE;

	sample.ip = program->functions[(function + sample.pid % 4 * 16) % FUNCTIONS];
	sample.addr = DATA_START + 2 * data * DATA_SIZE + offset;
	sample.phys_addr = (data == 0 || offset % 8 == 0 ? SYNTH_PMEM : SYNTH_RAM) + offset;
	synth_sample(synth, sample);
}

int main(int argc, char **argv)
{
	struct program program = { 0 };
	uint64_t samples, processes, random = 1;
	uint32_t pid = FIRST_PID;
	struct synth synth;

	if (argc != 4 || !(processes = strtoull(argv[3], NULL, 10)))
		errx(2, "usage: make_attribution_input FILE SAMPLES PROCESSES");
	samples = strtoull(argv[2], NULL, 10);
	read_program(&program);
	synth_init(&synth);
	synth_add_measurement(&synth, SOURCE_PEBS, ACCESS_LOADS);
	synth.events.items[0]->attr.mmap_data = 1;
	synth.events.items[0]->attr.sample_type |= PERF_SAMPLE_DATA_SRC; /* for perf --mem-mode */
	synth_begin(&synth, argv[1]);
	for (uint32_t i = 0; i < processes; i++)
		add_process(&synth, &program, FIRST_PID + i);
	/* Like a recorder, it copies one ring after another, each of the same stretch of time. */
	for (uint64_t i = 0; i < samples; i++) {
		uint64_t cpu = i / SAMPLES_PER_RING % CPUS, pass = i / SAMPLES_PER_RING / CPUS;
		uint64_t tick = pass * SAMPLES_PER_RING + i % SAMPLES_PER_RING;

		if (i % SAMPLES_PER_TIME_SLICE == 0)
			pid = FIRST_PID + (uint32_t)(synth_random(&random) % processes);
		add_sample(&synth, &program, &random,
			   (struct synth_sample){ .pid = pid,
						  .tid = pid,
						  .cpu = (uint32_t)cpu,
						  .time = NS_PER_SEC + tick * 1000 + cpu });
	}
	synth_finish(&synth);
	proc_maps_free(&program.maps);
	return 0;
}
