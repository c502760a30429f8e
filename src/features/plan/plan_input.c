#include "features/plan/plan_steps.h"

#include <sys/mman.h>

#include "model/page_identity.h"
#include "recording/format/sideband.h"

enum memory_role plan_role_of(const struct memory_class *class)
{
	if (class->type == MEMORY_RAM)
		return ROLE_DRAM;
	if (class->type == MEMORY_UNKNOWN || !class->is_memory)
		return ROLE_UNKNOWN;
	return class->is_ram ? ROLE_SLOW : ROLE_STORAGE;
}

enum memory_role plan_resident_role(const struct recording *recording,
				    const struct residency_range *range)
{
	const struct memory_map *map = recording_map(recording, UINT64_MAX);

	if (range->type == MEMORY_UNKNOWN)
		return ROLE_UNKNOWN;
	return plan_role_of(&memory_map_find(map, range->end)->class);
}

static int tag_page(struct plan_input *input, struct hot_sample *page,
		    const struct process *process, const struct plan_site_key *key)
{
	size_t count = input->sites.count;
	struct plan_site *site = hash_insert(&input->sites, key);

	if (!site)
		return -ENOMEM;
	if (unlikely(input->sites.count > count)) {
		if (count == HOT_TAGS)
			return error_set(
				input->err, E2BIG,
				"%s has samples in more than %u mappings, which is the limit: record for less time, or fewer processes",
				input->recording->name, HOT_TAGS);
		site->tag = (uint32_t)count;
		site->pid = (uint32_t)process->pid;
	}
	site->process = process->name;
	page->tag = site->tag;
	return 0;
}

static int add_sample(struct plan_input *input, struct plan_pages *pages,
		      const struct sample *sample, uint64_t address, uint64_t physical)
{
	const struct recording *recording = input->recording;
	struct hot_sample page = { .time = sample_time(sample), .weight = sample_period(sample) };
	const struct process *process = processes_find(&input->processes, sample_pid(sample));
	const struct memory_class *class;
	const struct mapped_range *range;
	struct plan_site_key site;
	int ret;

	if (!process)
		return -ENOMEM;
	range = processes_range(&input->processes, process, address);
	pages->weight += (double)page.weight;
	if (!page_identify(&page.id, process, range, address, physical)) {
		pages->unnamed_weight += (double)page.weight;
		return 0;
	}
	pages->by_frame +=
		page.id.object == PAGE_OBJECT_FRAMES && range != &input->processes.kernel;
	class = &memory_map_find(recording_map(recording, page.time), physical)->class;
	site = (struct plan_site_key){
		.space = process->space,
		.mapping = range->mapping->index,
		.type = class->type,
		.role = plan_role_of(class) & 3,
		.socket = plan_socket_number(
			machine_cpu_socket(&recording->machine, sample_cpu(sample))),
		.region = (uint32_t)(page.id.offset >> HOT_REGION_SHIFT) & 0xfffffU,
		.is_address = page.id.object >= PAGE_OBJECT_PRIVATE,
	};
	ret = tag_page(input, &page, process, &site);
	return ret ? ret : hot_set_add(&pages->set, &page);
}

static int on_sample(void *state, const struct sample *sample)
{
	struct plan_input *input = state;
	const struct measurement *measurement = recording_measurement(input->recording, sample);
	uint64_t physical;

	if (!measurement || measurement->access == ACCESS_FAULTS ||
	    !measurement_address(measurement, sample, &physical))
		return 0;
	return add_sample(input, &input->pages.items[sample->event->measurement], sample,
			  sample_data_address(measurement, sample), physical);
}

static int note_code(struct plan_input *input, const struct record *record)
{
	struct plan_code code = { 0 };
	struct mmap_record map;

	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(&map, record) ||
	    !(map.protection & PROT_EXEC))
		return 0;
	if (*map.name != '/' || string_equal(map.name, MAP_NAME_ANONYMOUS))
		code = (struct plan_code){ 0, map.pid, map.start };
	else if (!(code.name = (uintptr_t)names_add(&input->processes.names, map.name)))
		return -ENOMEM;
	return hash_insert(&input->code, &code) ? 0 : -ENOMEM;
}

static int on_record(void *state, const struct record *record, const struct origin *origin)
{
	struct plan_input *input = state;
	int ret = note_code(input, record);

	return ret ? ret : processes_record(&input->processes, record, origin);
}

static int on_payload(void *state, const struct payload *payload)
{
	struct plan_input *input = state;
	int ret = timer_stats_add(&input->ticks, payload, (struct time_span){ 0 });

	if (ret == -EBADMSG)
		recording_mark_damaged(input->recording, "a count of timer ticks is malformed");
	else if (ret)
		return ret;
	return processes_payload(&input->processes, payload);
}

static int require_accesses(const struct recording *recording, struct error *err)
{
	int ret = recording_require_addresses(recording, err);

	if (ret)
		return ret;
	vec_foreach(measurement, &recording->measurements)
		if (measurement->access != ACCESS_FAULTS)
			return recording_require_map(recording, err);
	return error_set(
		err, ENODATA,
		"%s has only page faults. A first touch does not tell how often a page is used, so faults cannot make a curve. Record loads or misses: sudo memtype record --access misses, or --source timer where there is no hardware sampling",
		recording->name);
}

int plan_input_begin(struct plan_input *input, struct recording *recording,
		     struct consumer consumers[PLAN_INPUT_CONSUMERS], struct error *err)
{
	int ret;

	*input = (struct plan_input){
		.recording = recording,
		.err = err,
		.sites = HASH_INIT(struct plan_site, sizeof(struct plan_site_key)),
		.code = HASH_INIT(struct plan_code, sizeof(struct plan_code)),
	};
	consumers[0] = (struct consumer){ input, true, on_sample, on_record, on_payload };
	residency_history_begin(&input->residency, recording, (struct time_span){ 0 },
				&consumers[1]);
	ret = processes_init(&input->processes, recording);
	ret = ret ? ret : require_accesses(recording, err);
	return ret ? ret : vec_extend(&input->pages, recording->measurements.count);
}

void plan_input_free(struct plan_input *input)
{
	vec_foreach(pages, &input->pages)
		hot_set_free(&pages->set);
	vec_free(&input->pages);
	hash_free(&input->sites);
	hash_free(&input->code);
	residency_history_free(&input->residency);
	processes_free(&input->processes);
}
