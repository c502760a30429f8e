#include "features/loads/attribution/locality.h"

static int add(struct locality_table *table, uint32_t type, enum locality_kind by_node,
	       enum locality_kind by_socket, struct amount amount)
{
	if (vec_extend(&table->types, (size_t)type + 1))
		return -ENOMEM;
	amount_add(&table->types.items[type].cells[by_node][by_socket], amount);
	return 0;
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct locality *locality = state;
	const struct machine *machine = &locality->recording->machine;
	uint32_t cpu = sample_cpu(sample->raw);

	return add(&locality->tables.items[sample->measurement_index], sample->segment->class.type,
		   locality_of(machine, cpu, sample->segment),
		   socket_locality_of(machine, cpu, sample->segment),
		   (struct amount){ 1, (double)sample->period });
}

int locality_begin(struct locality *locality, struct model *model)
{
	int node = -1;

	*locality = (struct locality){ .recording = model->recording };
	vec_foreach(cpu, &model->recording->machine.cpus) {
		locality->needs_samples |= node >= 0 && cpu->node >= 0 && cpu->node != node;
		node = cpu->node >= 0 ? cpu->node : node;
	}
	locality->only_node = locality->needs_samples ? -1 : node;
	if (vec_extend(&locality->tables, model->counts.count))
		return -ENOMEM;
	return locality->needs_samples
		       ? model_add(model, (struct consumer){ locality, .resolved = add_sample })
		       : 0;
}

static int add_bins(const struct locality *locality, struct locality_table *table,
		    const struct sample_counts *counts)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < counts->bins.count; i++) {
		struct block_sums sums = counts->by_block.rows.items[i];
		const struct memory_segment *segment =
			sample_bin_segment(&counts->bins.items[i], locality->recording);
		bool is_known = locality->only_node >= 0 && segment->home >= 0;
		enum locality_kind kind = is_known ? LOCALITY_LOCAL : LOCALITY_UNKNOWN;

		ret = add(table, segment->class.type, kind, kind,
			  (struct amount){ sums.samples, block_sums_weight(&sums) });
	}
	return ret;
}

static void sum_type(struct locality *locality, struct locality_table *table, uint32_t number)
{
	struct type_locality *type = &table->types.items[number];
	struct locality_row *tier =
		&table->tiers[memory_type_tier(&locality->recording->types, number)];

	for (size_t by_node = 0; by_node < LOCALITY_KINDS; by_node++) {
		for (size_t by_socket = 0; by_socket < LOCALITY_KINDS; by_socket++) {
			struct amount amount = type->cells[by_node][by_socket];

			amount_add(&type->by_node.by_kind[by_node], amount);
			amount_add(&type->by_node.all, amount);
			amount_add(&tier->by_kind[by_socket], amount);
			amount_add(&tier->all, amount);
			amount_add(&table->all, amount);
		}
	}
	locality->has_remote_in_socket |= type->cells[LOCALITY_REMOTE][LOCALITY_LOCAL].samples > 0;
}

int locality_finish(struct locality *locality, const struct model *model)
{
	int ret = 0;

	for (size_t i = 0; !ret && !locality->needs_samples && i < model->counts.count; i++)
		ret = add_bins(locality, &locality->tables.items[i], &model->counts.items[i]);
	vec_foreach(table, &locality->tables)
		for (uint32_t type = 0; type < table->types.count; type++)
			sum_type(locality, table, type);
	return ret;
}

void locality_free(struct locality *locality)
{
	vec_foreach(table, &locality->tables)
		vec_free(&table->types);
	vec_free(&locality->tables);
}
