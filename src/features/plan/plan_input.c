#include "features/plan/plan_steps.h"

#include <sys/mman.h>

#include "machine/record_advice.h"
#include "model/page_identity.h"
#include "recording/format/sideband.h"

enum memory_role plan_role_of(const struct memory_class *class)
{
	if (class->tier == TIER_DRAM)
		return ROLE_DRAM;
	if (class->tier == TIER_FAST)
		return ROLE_FAST;
	if (class->tier == TIER_DEVICE)
		return ROLE_DEVICE;
	if (class->type == MEMORY_UNKNOWN || !class->is_memory)
		return ROLE_UNKNOWN;
	if (!class->is_ram)
		return ROLE_STORAGE;
	return class->tier == TIER_SLOW ? ROLE_SLOW : ROLE_UNKNOWN;
}

enum memory_role plan_resident_role(const struct recording *recording,
				    const struct residency_range *range)
{
	const struct memory_map *map = recording_map(recording, UINT64_MAX);

	if (range->type == MEMORY_UNKNOWN)
		return ROLE_UNKNOWN;
	return plan_role_of(&memory_map_find(map, range->end)->class);
}

static int find_site(struct plan_input *input, const struct process *process,
		     const struct plan_site_key *key)
{
	size_t count = input->sites.count;
	struct plan_site *site = input->last_site = hash_insert(&input->sites, key);

	if (!site)
		return -ENOMEM;
	if (input->sites.count == count)
		return 0;
	if (count == HOT_TAGS)
		return error_set(
			input->err, E2BIG,
			"%s has samples in more than %u mappings, which is the limit: record for less time, or fewer processes",
			input->recording->name, HOT_TAGS);
	site->tag = (uint32_t)count;
	site->pid = (uint32_t)process->pid;
	return 0;
}

static int add_sample(void *state, const struct resolved_sample *sample)
{
	struct plan_input *input = state;
	struct plan_pages *pages = &input->pages.items[sample->measurement_index];
	struct hot_sample page = { .time = sample->time, .weight = sample->period };
	const struct mapping *mapping = sample->range.mapping;
	struct plan_site_key site;

	if (sample->measurement->access == ACCESS_FAULTS)
		return 0;
	pages->weight += (double)page.weight;
	if (!page_identify(&page.id, sample)) {
		pages->unnamed_weight += (double)page.weight;
		return 0;
	}
	pages->in_kernel += mapping->kind == MAPPING_KERNEL;
	pages->by_frame += page.id.object == PAGE_OBJECT_FRAMES && mapping->kind != MAPPING_KERNEL;
	site = (struct plan_site_key){
		.space = sample->process->space,
		.mapping = mapping->index,
		.type = sample->segment->class.type,
		.role = plan_role_of(&sample->segment->class) & 7,
		.socket = plan_socket_number(
			machine_cpu_socket(&input->recording->machine, sample_cpu(sample->raw))),
		.region = (uint32_t)(page.id.offset >> HOT_REGION_SHIFT) & 0xfffffU,
		.is_address = page.id.object >= PAGE_OBJECT_PRIVATE,
	};
	if (!input->last_site || memcmp(&input->last_site->key, &site, sizeof(site)) != 0) {
		struct plan_site_key copy = site; /* so that @site can stay in registers */
		int ret = find_site(input, sample->process, &copy);

		if (ret)
			return ret;
	}
	input->last_site->process = sample->process->name;
	page.tag = input->last_site->tag;
	return hot_set_add(&pages->set, &page);
}

static int note_code(void *state, const struct record *record, const struct origin *origin)
{
	struct plan_input *input = state;
	struct plan_code code = { 0 };
	struct mmap_record map;

	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(&map, record) ||
	    !(map.protection & PROT_EXEC))
		return 0;
	if (*map.name != '/' || string_equal(map.name, MAP_NAME_ANONYMOUS))
		code = (struct plan_code){ 0, map.pid, map.start };
	else if (!(code.name = (uintptr_t)names_add(&input->model->processes.names, map.name)))
		return -ENOMEM;
	return hash_insert(&input->code, &code) ? 0 : -ENOMEM;
}

int plan_is_code(struct plan_input *input, int64_t pid, uint64_t start, const char *name)
{
	struct plan_code code = { 0, (uint64_t)pid, start };

	if (*name == '/') {
		code = (struct plan_code){ (uintptr_t)names_add(&input->model->processes.names,
								name) };
		if (!code.name)
			return -ENOMEM;
	}
	return hash_find(&input->code, &code) != NULL;
}

struct plan_site *plan_sites_by_tag(const struct plan_input *input)
{
	struct plan_site *sites = calloc(input->sites.count + 1, sizeof(*sites));

	hash_foreach(const struct plan_site, site, &input->sites)
		if (sites)
			sites[site->tag] = *site;
	return sites;
}

/* The last is nearest to how the pages were last sampled, unless the workload was winding down. */
const struct residency *plan_snapshot(const struct plan_input *input)
{
	const struct residency *last = residency_history_last(&input->model->residency);
	const struct residency *peak = residency_history_peak(&input->model->residency);

	return last && residency_bytes(last, RESIDENCY_ANY_TYPE) >=
				       residency_bytes(peak, RESIDENCY_ANY_TYPE) / 4 * 3
		       ? last
		       : peak;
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
		"%s has only page faults. A first touch does not tell how often a page is used, so faults cannot make a curve. %s",
		recording->name,
		record_advice_has_sources(&recording->machine)
			? "Record with: sudo memtype record --plan"
			: record_advice_for_addresses(&recording->machine));
}

int plan_input_begin(struct plan_input *input, struct model *model, struct error *err)
{
	int ret = require_accesses(model->recording, err);

	*input = (struct plan_input){
		.model = model,
		.recording = model->recording,
		.err = err,
		.sites = HASH_INIT(struct plan_site, sizeof(struct plan_site_key)),
		.code = HASH_INIT(struct plan_code, sizeof(struct plan_code)),
	};
	ret = ret ? ret : vec_extend(&input->pages, model->counts.count);
	ret = ret ? ret : sizing_begin(&input->evidence, model);
	return ret ? ret
		   : model_add(model, (struct consumer){
					      input, .record = note_code, .resolved = add_sample,
					      .needs = NEEDS_MAPPING | NEEDS_RESIDENCY });
}

void plan_input_free(struct plan_input *input)
{
	vec_foreach(pages, &input->pages)
		hot_set_free(&pages->set);
	vec_free(&input->pages);
	hash_free(&input->sites);
	hash_free(&input->code);
	sizing_evidence_free(input->evidence);
}
