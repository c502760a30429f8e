#include "recording/format/features.h"

#include <stdio.h>

#define STRING_ALIGNMENT 64
#define COMMAND_WORDS_MAX 100 /* in a pipe, a feature must fit one record */
#define COMMAND_WORD_MAX 256

void feature_add_string(struct buffer *out, const char *string)
{
	size_t length = strlen(string), padded = ALIGN_UP(length + 1, STRING_ALIGNMENT);

	buffer_add_u32(out, (uint32_t)padded);
	buffer_add(out, string, length);
	buffer_add_zeros(out, padded - length);
}

static void add_command(struct buffer *out, char *const *argv)
{
	uint32_t count = 0;

	while (argv && argv[count] && count < COMMAND_WORDS_MAX)
		count++;
	buffer_add_u32(out, count);
	for (uint32_t i = 0; i < count; i++) {
		char word[COMMAND_WORD_MAX];

		string_copy(word, sizeof(word), argv[i]);
		feature_add_string(out, word);
	}
}

/*
 * "perf stat report --per-node" corrupts its heap over a node without CPUs, as those of NVDIMMs
 * and CXL are. It numbers nodes by their place in the list, so only the last ones can be left out;
 * that is where the firmware's tables put them.
 */
static size_t count_nodes_up_to_last_cpu(const struct machine *machine)
{
	for (size_t count = machine->nodes.count; count; count--)
		vec_foreach(cpu, &machine->cpus)
			if (cpu->node == machine->nodes.items[count - 1].id)
				return count;
	return 0;
}

static void add_nodes(struct buffer *out, const struct machine *machine, size_t count)
{
	buffer_add_u32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		const struct machine_node *node = &machine->nodes.items[i];
		struct idlist cpus = { 0 };
		struct buffer text = { 0 };

		for (size_t cpu = 0; cpu < machine->cpus.count; cpu++)
			if (machine->cpus.items[cpu].node == node->id &&
			    idlist_add(&cpus, (int)cpu))
				out->failed = true;
		buffer_add_u32(out, (uint32_t)node->id);
		buffer_add_u64(out, node->total_bytes / KIB);
		buffer_add_u64(out, 0); /* free */
		idlist_format(&cpus, &text);
		feature_add_string(out, buffer_string(&text));
		out->failed |= text.failed;
		buffer_free(&text);
		vec_free(&cpus);
	}
}

/* perf groups counts by the ids alone, so the three lists of siblings are left empty. */
static void add_topology(struct buffer *out, const struct machine *machine)
{
	buffer_add_u32(out, 0);
	buffer_add_u32(out, 0);
	vec_foreach(cpu, &machine->cpus) {
		buffer_add_u32(out, (uint32_t)cpu->core);
		buffer_add_u32(out, (uint32_t)cpu->socket);
	}
	buffer_add_u32(out, 0);
	vec_foreach(cpu, &machine->cpus)
		buffer_add_u32(out, (uint32_t)cpu->die);
}

static void add_pmus(struct buffer *out, const struct machine *machine)
{
	buffer_add_u32(out, (uint32_t)machine->pmus.count);
	vec_foreach(pmu, &machine->pmus) {
		buffer_add_u32(out, pmu->type);
		feature_add_string(out, pmu->name);
	}
}

void features_add_machine(struct features *features, const struct machine *machine,
			  char *const *argv)
{
	struct buffer *counts = features_begin(features, FEATURE_NRCPUS);
	size_t nodes = features_have(features, FEATURE_STAT) ? count_nodes_up_to_last_cpu(machine)
							     : machine->nodes.count;
	char cpuid[64];

	buffer_add_u32(counts, (uint32_t)machine->cpus.count);
	buffer_add_u32(counts, (uint32_t)machine->online_cpus.count);
	feature_add_string(features_begin(features, FEATURE_HOSTNAME), machine->hostname);
	feature_add_string(features_begin(features, FEATURE_OSRELEASE), machine->release);
	feature_add_string(features_begin(features, FEATURE_ARCH), machine->arch);
	feature_add_string(features_begin(features, FEATURE_CPUDESC), machine->cpu.name);
	snprintf(cpuid, sizeof(cpuid), "%s,%d,%d,0", machine->cpu.vendor, machine->cpu.family,
		 machine->cpu.model);
	if (machine->cpu.vendor[0])
		feature_add_string(features_begin(features, FEATURE_CPUID), cpuid);
	buffer_add_u64(features_begin(features, FEATURE_TOTAL_MEM), machine->total_bytes / KIB);
	add_command(features_begin(features, FEATURE_CMDLINE), argv);
	add_topology(features_begin(features, FEATURE_CPU_TOPOLOGY), machine);
	if (nodes)
		add_nodes(features_begin(features, FEATURE_NUMA_TOPOLOGY), machine, nodes);
	add_pmus(features_begin(features, FEATURE_PMU_MAPPINGS), machine);
}
