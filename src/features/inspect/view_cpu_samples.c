#include "features/inspect/view_cpu_samples.h"

/* An online CPU that gave no sample has a row too, since that is what one looks for here. */
static void add_measurement(struct doc_node *table, const struct sample_counts *counts,
			    const struct machine *machine)
{
	for (uint32_t cpu = 0; cpu < MAX_OF(counts->by_cpu.count, machine->cpus.count); cpu++) {
		uint64_t samples = cpu < counts->by_cpu.count ? counts->by_cpu.items[cpu] : 0;

		if (samples || idlist_has(&machine->online_cpus, (int)cpu))
			doc_row(table, value_text(counts->measurement->name), value_id(cpu),
				value_id(machine_cpu_node(machine, cpu)), value_count(samples),
				value_share((double)samples / (double)counts->all.samples));
	}
}

void view_cpu_samples(struct doc_node *root, const struct model *model, bool is_shown)
{
	static const struct doc_column columns[] = {
		{ "measurement", "Measurement", DOC_SHRINKS },
		{ "cpu", "CPU" },
		{ "node", "node", DOC_OPTIONAL },
		{ "samples", "samples" },
		{ "share", "of samples" },
	};
	struct doc_node *table =
		doc_table(root, "cpus", is_shown ? "Samples by CPU" : NULL, columns);

	vec_foreach(counts, &model->counts)
		if (counts->by_cpu.count)
			add_measurement(table, counts, &model->recording->machine);
	if (is_shown && table && !doc_rows(table))
		doc_paragraph(root,
			      "No sample of a memory access in this recording states its CPU.");
}
