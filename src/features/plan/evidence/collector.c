#include "features/plan/evidence/collector.h"

#include <sys/mman.h>

#include "machine/cgroup.h"
#include "machine/record_advice.h"
#include "recording/format/sideband.h"

#define WATCHED_PAGES_MAX 65536

/* Something that was mapped executable: a file by its name, or memory by process and address. */
struct code_key {
	uint64_t name_digest;
	uint64_t pid, start;
};

/* Whose memory a sample touched. */
struct owner {
	struct service_history *service; /* NULL if no reading tells */
	struct known_process *process;	 /* likewise */
	enum pool_kind pool;
	bool is_shared;
};

/* For a process that came and went between two readings. */
static struct service_history *service_by_cgroup(const struct collector *collector,
						 const struct sample *sample)
{
	const char *path = processes_cgroup(&collector->model->processes, sample_cgroup(sample));
	struct service_history *best = NULL;

	if (collector->history.services.count == 1)
		return collector->history.services.items;
	vec_foreach(service, &collector->history.services)
		if (path && *service->name == '/' && cgroup_is_within(path, service->name) &&
		    (!best || strlen(service->name) > strlen(best->name)))
			best = service;
	return best;
}

static struct owner owner_of(const struct collector *collector,
			     const struct resolved_sample *sample)
{
	const struct history *history = &collector->history;
	const struct mapping *mapping = sample->range.mapping;
	struct owner owner = { .process =
				       history_process(history, (uint32_t)sample->process->pid) };
	const struct known_range *range =
		owner.process ? known_ranges_find(&owner.process->latest, sample->address) : NULL;

	owner.service = owner.process ? &history->services.items[owner.process->service]
				      : service_by_cgroup(collector, sample->raw);
	owner.is_shared = range && range->is_shared;
	if (range)
		owner.pool = range->pool;
	else if (mapping->kind == MAPPING_KERNEL)
		owner.pool = POOL_CACHE;
	else if (mapping->kind == MAPPING_FILE)
		owner.pool = (enum pool_kind)hash_number_of(&history->file_pools, &mapping->inode);
	return owner;
}

static void add_wait(struct collector *collector, const struct resolved_sample *sample,
		     const struct owner *owner, bool is_on_slow)
{
	uint64_t key = sample_ip(sample->raw) + ((uint64_t)sample_tid(sample->raw) << 40);
	struct last_wait *stream = &collector->streams[hash_cache_slot(key, STREAM_SLOTS)];
	uint64_t page = sample->address / SMALL_PAGE_BYTES;
	struct wait_sums *sums = &owner->service->pending;
	double weight = (double)sample->period;
	bool is_known = stream->key == key;

	if (!sample->address) {
		sums->unplaced += weight;
		return;
	}
	(is_on_slow ? sums->on_slow : sums->on_dram)[owner->pool] += weight;
	sums->unread[owner->pool] += owner->process ? 0 : weight;
	/* Round a circle, three pages of a stream are in order even where it starts over. */
	if (is_known && stream->page_before) {
		int turn = COMPARE(stream->page, stream->page_before) +
			   COMPARE(page, stream->page) + COMPARE(stream->page_before, page);

		sums->steps += turn != 0;
		sums->lead += turn;
		if (turn * COMPARE(page, stream->page) < 0 && sample->time > stream->time)
			sums->lap_rates += NS_PER_SEC / (double)(sample->time - stream->time);
	}
	*stream = (struct last_wait){ key, sample->time, page, is_known ? stream->page : 0 };
}

/* Sets the page's group, and counts the sample for its service. */
static int sort_sample(struct collector *collector, const struct resolved_sample *sample,
		       enum memory_role role, struct page_sample *page)
{
	struct owner owner = owner_of(collector, sample);
	uint32_t service;

	if (!owner.service)
		return 0;
	service = (uint32_t)(owner.service - collector->history.services.items);
	if (page->group == GROUP_STAYS)
		owner.pool = NO_POOL;
	if (sample->measurement == collector->waits)
		add_wait(collector, sample, &owner, role == ROLE_SLOW);
	if (owner.pool == NO_POOL)
		return 0;
	page->group = service * POOLS + owner.pool;
	if (!owner.is_shared)
		return 0;
	/* What a fork left shared is one page, at one address in all of the processes. */
	if (page->id.object >= PAGE_OBJECT_PRIVATE)
		page->id.object = PAGE_OBJECT_PRIVATE;
	return history_add_shared_sample(&collector->history, owner.process,
					 (uint64_t)service << PAGE_GROUP_SHIFT | page->id.object,
					 page->id.offset);
}

static int take_sample(void *state, const struct resolved_sample *sample)
{
	struct collector *collector = state;
	struct measured_pages *pages = &collector->pages.items[sample->measurement_index];
	enum memory_role role = role_of(&sample->segment->class);
	/* With samples alone, hot data on storage is taken to be cached in DRAM. */
	bool stays = role_stays(role) || (role == ROLE_STORAGE && collector->is_planned);
	struct page_sample page = { .group = stays ? GROUP_STAYS : GROUP_UNSORTED,
				    .time = sample->time,
				    .weight = sample->period };
	const struct mapping *mapping = sample->range.mapping;
	bool is_named = page_identify(&page.id, sample);
	struct site_key key = {
		.space = sample->process->space,
		.mapping = mapping->index,
		.type = sample->segment->class.type,
		.role = (uint8_t)role,
		.socket = socket_number(machine_cpu_socket(&collector->recording->machine,
							   sample_cpu(sample->raw))),
		.is_address = page.id.object >= PAGE_OBJECT_PRIVATE,
	};
	struct site *site = collector->last_site;

	if (sample->measurement->access == ACCESS_FAULTS)
		return 0;
	pages->weight += (double)page.weight;
	if (sample->measurement == collector->waits) {
		collector->wait_samples++;
		collector->wait_weight += (double)page.weight;
		collector->slow_wait_weight += role == ROLE_SLOW ? (double)page.weight : 0;
	}
	if (collector->history.services.count && sort_sample(collector, sample, role, &page))
		return -ENOMEM;
	if (!is_named) {
		pages->unnamed_weight += (double)page.weight;
		return 0;
	}
	pages->in_files += mapping->kind == MAPPING_KERNEL || role == ROLE_STORAGE;
	pages->by_frame += page.id.object == PAGE_OBJECT_FRAMES && mapping->kind != MAPPING_KERNEL;
	if (!site || memcmp(&site->key, &key, sizeof(key)) != 0)
		collector->last_site = site =
			vec_find_or_add(&collector->sites, &collector->site_tags, &key,
					(struct site){ key, (uint32_t)sample->process->pid });
	if (!site)
		return -ENOMEM;
	site->process = sample->process->name;
	page.tag = (uint32_t)(site - collector->sites.items);
	return page_table_add(&pages->table, &page);
}

static struct code_key code_key_of(const char *name, uint64_t pid, uint64_t start)
{
	if (*name == '/' && !string_equal(name, MAP_NAME_ANONYMOUS))
		return (struct code_key){ string_digest(name, strlen(name)) };
	return (struct code_key){ 0, pid, start };
}

static int take_record(void *state, const struct record *record, const struct origin *origin)
{
	struct collector *collector = state;
	struct mmap_record map;
	struct code_key code;

	if (record->type != PERF_RECORD_MMAP2 || !mmap_record_decode(&map, record) ||
	    !(map.protection & PROT_EXEC))
		return 0;
	code = code_key_of(map.name, map.pid, map.start);
	return hash_insert(&collector->code, &code) ? 0 : -ENOMEM;
}

bool collector_is_code(const struct collector *collector, int64_t pid, uint64_t start,
		       const char *name)
{
	struct code_key code = code_key_of(name, (uint64_t)pid, start);

	return hash_find(&collector->code, &code);
}

/* Later pages tell more of where the data is now, so they push the earlier ones out. */
static int take_watched_pages(struct collector *collector, const struct payload *payload)
{
	size_t count = payload->size / sizeof(struct watched_page);

	if (payload->size % sizeof(struct watched_page))
		return -EBADMSG;
	if (collector->watched.count + count > WATCHED_PAGES_MAX)
		collector->watched.count = 0;
	return vec_append_all(&collector->watched, payload->data, count);
}

static int take_payload(void *state, const struct payload *payload)
{
	struct collector *collector = state;
	int ret = 0;

	if (payload->kind == PAYLOAD_MEMORY_SPEED) {
		collector->is_planned = true;
		ret = memory_speed_decode(&collector->speed, payload->data, payload->size);
		collector->history.bit_setting_ns = (double)collector->speed.bit_setting_ns;
	} else if (payload->kind == PAYLOAD_WORKING_SET || payload->kind == PAYLOAD_TOUCHES) {
		ret = working_set_decode(&collector->reading, payload);
		ret = ret ? ret
			  : history_add_reading(&collector->history, &collector->reading,
						payload->time);
	} else if (payload->kind == PAYLOAD_WATCHED_PAGES) {
		ret = take_watched_pages(collector, payload);
	}
	return recording_survive(collector->recording, ret,
				 "a reading of the working set or the latencies is malformed");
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

int collector_begin(struct collector *collector, struct model *model, struct error *err)
{
	int ret = require_accesses(model->recording, err);

	*collector = (struct collector){
		.model = model,
		.recording = model->recording,
		.code = HASH_INIT(struct code_key, sizeof(struct code_key)),
		.history = HISTORY_INIT,
	};
	/* Samples that are weighted by time tell how long the waits are by themselves. */
	vec_foreach(measurement, &model->recording->measurements)
		if (measurement->access == ACCESS_WAITS &&
		    (!collector->waits || measurement->weight == WEIGHT_TIME))
			collector->waits = measurement;
	ret = ret ? ret : vec_extend(&collector->pages, model->counts.count);
	ret = ret ? ret : stalls_begin(&collector->stalls, model, collector->waits);
	return ret ? ret
		   : model_add(model,
			       (struct consumer){ collector, .record = take_record,
						  .payload = take_payload, .resolved = take_sample,
						  .needs = NEEDS_MAPPING | NEEDS_RESIDENCY });
}

void collector_free(struct collector *collector)
{
	vec_foreach(pages, &collector->pages)
		page_table_free(&pages->table);
	vec_free(&collector->pages);
	vec_free(&collector->sites);
	hash_free(&collector->site_tags);
	hash_free(&collector->code);
	history_free(&collector->history);
	working_set_reading_free(&collector->reading);
	memory_speed_free(&collector->speed);
	vec_free(&collector->watched);
}
