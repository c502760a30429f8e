#include "model/symbols/data_names.h"

#include <fnmatch.h>

#include "machine/symbols/demangler.h"
#include "recording/payloads/data_origins.h"

#define UNNAMED_VARIABLE "[unnamed]"

struct known_frame {
	uint64_t frame;
	const char *path; /* NULL if it has held several things, or no page cache */
};

static const struct allocator_frame {
	bool is_file;
	const char *pattern;
	const char *pool; /* NULL if it maps each large block by itself */
} allocator_frames[] = {
#define POOL_IN_FILE(pattern, allocator) { true, pattern, "[" allocator " pool]" },
#define POOL_NAMED(pattern, allocator) { false, pattern, "[" allocator " pool]" },
#define IN_FILE(pattern) { true, pattern },
#define NAMED(pattern) { false, pattern },
#include "allocator_frames.def"
};

void data_names_init(struct data_names *data, struct recording *recording,
		     struct processes *processes, struct symbolizer *symbolizer, unsigned int kinds)
{
	*data = (struct data_names){
		recording,
		processes,
		symbolizer,
		kinds,
		.frames = HASH_INIT(struct known_frame, sizeof(uint64_t)),
	};
}

void data_names_free(struct data_names *data)
{
	vec_free(&data->sites);
	hash_free(&data->calls);
	hash_free(&data->frames);
	names_free(&data->names);
}

static const struct allocator_frame *find_allocator(bool is_file, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(allocator_frames); i++)
		if (allocator_frames[i].is_file == is_file &&
		    fnmatch(allocator_frames[i].pattern, name, 0) == 0)
			return &allocator_frames[i];
	return NULL;
}

static int name_frame(struct data_names *data, const struct allocation_site *site,
		      const struct call_frame *frame, uint64_t time, struct data_name *name)
{
	const struct mmap_record record = { .name = frame->path,
					    .inode = frame->build_id.size ? 0 : frame->inode,
					    .build_id = frame->build_id };
	const struct mapping *file = processes_file(data->processes, &record);
	const struct process *process = file ? processes_find(data->processes, site->pid) : NULL;
	struct code_location location;

	if (!process || symbolizer_locate_in_file(data->symbolizer, process, file, frame->offset,
						  time, &location))
		return -ENOMEM;
	*name = (struct data_name){ DATA_BLOCK,
				    symbolizer_name(data->symbolizer, location, &data->names),
				    file->name };
	return name->name ? 0 : -ENOMEM;
}

/* A chain that ends inside the allocator names nobody. */
static int name_site(struct data_names *data, const struct allocation_site *site, uint64_t time)
{
	if (site->number > ALLOCATION_SITES_MAX)
		return -EBADMSG;
	if (vec_extend(&data->sites, (size_t)site->number + 1))
		return -ENOMEM;
	for (const struct call_frame *frame = site->frames; frame < site->frames + site->depth;
	     frame++) {
		const struct allocator_frame *allocator =
			find_allocator(true, basename(frame->path));
		struct data_name name;

		if (allocator && !allocator->pool)
			continue;
		if (name_frame(data, site, frame, time, &name))
			return -ENOMEM;
		if (!allocator)
			allocator = find_allocator(false, name.name + strspn(name.name, "_"));
		if (allocator && !allocator->pool)
			continue;
		if (allocator)
			name.name = allocator->pool;
		data->sites.items[site->number] = name;
		break;
	}
	return 0;
}

static int take_allocations(struct data_names *data, const struct payload *payload)
{
	struct allocations allocations = { 0 };
	int ret = allocations_decode(&allocations, payload->data, payload->size);

	vec_foreach(site, &allocations.sites)
		ret = ret ? ret : name_site(data, site, payload->time);
	for (size_t i = 0; !ret && i < allocations.calls.count; i++) {
		const struct allocation_call *call = &allocations.calls.items[i];
		size_t *site =
			hash_number(&data->calls, &(uint64_t){ call->number }, sizeof(uint64_t));

		if (site)
			*site = (size_t)call->site + 1;
		ret = site ? 0 : -ENOMEM;
	}
	allocations_free(&allocations);
	return ret;
}

static int take_cached_frames(struct data_names *data, const struct payload *payload)
{
	struct cached_frames cached = { 0 };
	int ret = cached_frames_decode(&cached, payload->data, payload->size);

	data->has_page_cache = data->recording->machine.page_size > 0;
	vec_foreach(path, &cached.paths)
		if (!ret && !(*path = names_add(&data->names, *path)))
			ret = -ENOMEM;
	for (size_t i = 0; !ret && i < cached.frames.count; i++) {
		const struct cached_frame *frame = &cached.frames.items[i];
		const char *path =
			frame->file == NO_CACHED_FILE ? NULL : cached.paths.items[frame->file];
		size_t before = data->frames.count;
		struct known_frame *known = hash_insert(&data->frames, &frame->frame);

		if (known)
			known->path =
				data->frames.count > before || known->path == path ? path : NULL;
		ret = known ? 0 : -ENOMEM;
	}
	cached_frames_free(&cached);
	return ret;
}

int data_names_take_payload(struct data_names *data, const struct payload *payload)
{
	int ret = 0;

	if (payload->kind == PAYLOAD_ALLOCATIONS && data->kinds & DATA_KIND(DATA_BLOCK))
		ret = take_allocations(data, payload);
	if (payload->kind == PAYLOAD_PAGE_CACHE && data->kinds & DATA_KIND(DATA_PAGE_CACHE))
		ret = take_cached_frames(data, payload);
	return recording_survive(data->recording, ret, "the names of some data are damaged");
}

static struct data_location location_of(enum data_kind kind, const struct mapping *mapping,
					uint64_t where)
{
	return (struct data_location){ (uint64_t)mapping->index << 32 | kind, where };
}

int data_names_locate(struct data_names *data, const struct resolved_sample *sample,
		      unsigned int kinds, struct data_location *location)
{
	const struct mapping *mapping = sample->range.mapping;
	uint64_t frame = data_names_frame(data, sample);
	struct code_location variable = { 0 };
	uint32_t call;

	*location = location_of(DATA_MAPPING, mapping, 0);
	if (mapping->kind == MAPPING_KERNEL) {
		if (kinds & DATA_KIND(DATA_PAGE_CACHE) && frame)
			*location = location_of(DATA_PAGE_CACHE, mapping, frame);
		return 0;
	}
	if (kinds & DATA_KIND(DATA_VARIABLE) &&
	    symbolizer_locate_variable(data->symbolizer, sample->process, &sample->range,
				       sample->address, sample->time, &variable))
		return -ENOMEM;
	if (variable.code)
		*location = location_of(DATA_VARIABLE, variable.code->mapping, variable.address);
	else if (kinds & DATA_KIND(DATA_BLOCK) &&
		 (mapping->kind != MAPPING_FILE || mapping->is_shared_memory) &&
		 (call = processes_block(sample->process, sample->address)))
		*location = location_of(DATA_BLOCK, mapping, call);
	return 0;
}

const char *data_names_cached_file(const struct data_names *data, uint64_t frame)
{
	const struct known_frame *known = hash_find(&data->frames, &frame);

	return known ? known->path : NULL;
}

int data_names_get(struct data_names *data, struct data_location location, struct data_name *name)
{
	const struct mapping *mapping = data->processes->mappings.items[location.which >> 32];
	const char *symbol, *path;
	size_t site;

	*name = (struct data_name){ DATA_MAPPING, mapping->name };
	switch ((enum data_kind)(uint32_t)location.which) {
	case DATA_VARIABLE:
		symbol = symbolizer_variable_name(data->symbolizer, mapping, location.where);
		*name = (struct data_name){ DATA_VARIABLE,
					    symbol ? demangle_name(&data->names, symbol)
						   : UNNAMED_VARIABLE,
					    mapping->name };
		break;
	case DATA_BLOCK:
		site = hash_number_of(&data->calls, &location.where);
		if (site && site <= data->sites.count && data->sites.items[site - 1].name)
			*name = data->sites.items[site - 1];
		break;
	case DATA_PAGE_CACHE:
		path = data_names_cached_file(data, location.where);
		if (path)
			*name = (struct data_name){ DATA_PAGE_CACHE, path };
		break;
	default:
		break;
	}
	return name->name ? 0 : -ENOMEM;
}

const char *data_kind_name(enum data_kind kind)
{
	static const char *const names[] = { "mapping", "variable", "block", "page cache" };

	return names[kind];
}
