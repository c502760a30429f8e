#include "capture/touch/file_reads.h"

#include "base/units.h"

/* The kernel takes one filter in an event's life, so each has an event, and one of them is on. */
#define FILTERS 4
#define BITS_A_FILTER 3 /* each keeps an eighth of what the one before it does */
#define FIRST_FILTER 2
#define CHUNK_SHIFT 4
#define CHUNK_PAGES (1U << CHUNK_SHIFT)
#define READ_PAGES_MAX 65536
/* Chunks a second. A sample costs the reader about half a microsecond, so this is 1% of a core. */
#define RATE_MAX 20000
#define OVERRUN_FACTOR 4
/* So that other processes' bursts seldom end a round that has just begun. */
#define STRANGERS_GRACE_SECONDS 2

/* The end of the tracepoint's record. perf adds 4 bytes, and some kernels have more in front. */
struct traced_read {
	uint64_t inode, device;
	uint64_t first_page, last_page;
};

struct chunk {
	uint64_t service, inode, number;
	uint32_t pages; /* a bit for each */
};

struct owner {
	uint64_t pid, service;
};

int file_reads_init(struct file_reads *reads, struct event_list *events, const struct host *host)
{
	int ret = 0;

	*reads = (struct file_reads){
		events,
		events->count,
		PTHREAD_MUTEX_INITIALIZER,
		FIRST_FILTER,
		.owners = HASH_INIT(struct owner, sizeof(uint64_t)),
		.chunks = HASH_INIT(struct chunk, offsetof(struct chunk, pages)),
		.files = HASH_INIT(struct file_read_count, offsetof(struct file_read_count, bytes)),
	};
	while (!ret && events->count < reads->first_event + FILTERS) {
		struct capture_event *event;

		ret = event_list_add_tracepoint(events, host, "filemap", "mm_filemap_get_pages",
						&(struct error){ 0 });
		if (ret)
			break;
		event = vec_last(events);
		event->is_private = event->is_optional = event->is_enabled_by_job = true;
		event->attr.sample_period = 1;
		event->attr.sample_type = PERF_SAMPLE_RAW;
	}
	if (ret)
		event_list_truncate(events, reads->first_event);
	return ret && ret != -ENOMEM ? -ENOENT : ret;
}

static bool control(const struct file_reads *reads, unsigned int filter, unsigned long request,
		    const char *argument)
{
	int ret = event_control(&reads->events->items[reads->first_event + filter], request,
				argument);

	return !ret || ret == -EEXIST; /* the filter was set before */
}

/*
 * Filters can only test bits. A chunk passes if the low bits of its number differ from those of the
 * inode by a given pattern: that is every nth chunk of a large file, and every nth small file.
 * The patterns differ, so that no hot page is in all filters.
 */
static void write_filter(struct buffer *text, unsigned int filter)
{
	for (unsigned int bit = 0; bit < filter * BITS_A_FILTER; bit++) {
		const char *same = (bit + filter) % 3 ? "" : "!", *other = *same ? "" : "!";

		buffer_printf(
			text,
			"%s((last_index & %u && %s(i_ino & %u)) || (!(last_index & %u) && %s(i_ino & %u)))",
			bit ? " && " : "", CHUNK_PAGES << bit, same, 1U << bit, CHUNK_PAGES << bit,
			other, 1U << bit);
	}
}

/* A filter is set on first use, since the kernel parses it anew for each descriptor. */
static bool enable_filter(const struct file_reads *reads)
{
	struct buffer text = { 0 };
	bool has_worked;

	write_filter(&text, reads->filter);
	has_worked = !text.failed && (!text.size || control(reads, reads->filter,
							    PERF_EVENT_IOC_SET_FILTER, text.data));
	buffer_free(&text);
	return has_worked && control(reads, reads->filter, PERF_EVENT_IOC_ENABLE, NULL);
}

bool file_reads_start(struct file_reads *reads)
{
	reads->since = monotonic_ns();
	for (unsigned int filter = 0; filter < FILTERS; filter++)
		if (!reads->events->items[reads->first_event + filter].descriptors.count)
			return false;
	return enable_filter(reads);
}

void file_reads_free(struct file_reads *reads)
{
	hash_free(&reads->owners);
	hash_free(&reads->chunks);
	hash_free(&reads->files);
}

/* The kernel traces a long read again for each batch of its pages, and those add nothing new. */
static int count_read(struct file_reads *reads, uint64_t service, struct traced_read read)
{
	uint64_t weight = UINT64_C(1) << reads->filter * BITS_A_FILTER, pages = 0;
	struct file_read_count *file =
		hash_insert(&reads->files, &(struct file_read_count){ service, read.inode });

	for (uint64_t page = read.first_page; file && page <= read.last_page; reads->work++) {
		struct chunk *chunk = hash_insert(
			&reads->chunks, &(struct chunk){ service, read.inode, page / CHUNK_PAGES });

		if (!chunk)
			return -ENOMEM;
		do {
			pages += !(chunk->pages >> page % CHUNK_PAGES & 1);
			chunk->pages |= 1U << page % CHUNK_PAGES;
		} while (++page % CHUNK_PAGES && page <= read.last_page);
	}
	if (!file)
		return -ENOMEM;
	file->bytes += pages * weight * SMALL_PAGE_BYTES;
	file->visits += pages ? weight : 0;
	return 0;
}

/* The rate over RATE_MAX. On whole CPUs, others' reads are traced too, and they count. */
static double load_at(const struct file_reads *reads, uint64_t now, double grace_seconds)
{
	double seconds = (double)excess_over(now, reads->since) / NS_PER_SEC + 0.1;

	return ((double)reads->work / seconds +
		(double)reads->strangers / (seconds + grace_seconds)) /
	       RATE_MAX;
}

static void stop_if_overrun(struct file_reads *reads, uint64_t now)
{
	if (!reads->is_overrun && load_at(reads, now, STRANGERS_GRACE_SECONDS) > OVERRUN_FACTOR) {
		reads->is_overrun = true;
		control(reads, reads->filter, PERF_EVENT_IOC_DISABLE, NULL);
	}
}

void file_reads_count_strangers(struct file_reads *reads)
{
	pthread_mutex_lock(&reads->lock);
	for (unsigned int filter = 0; filter < FILTERS; filter++) {
		uint64_t count =
			event_take_strangers(&reads->events->items[reads->first_event + filter]);

		reads->strangers += filter == reads->filter ? count : 0;
	}
	stop_if_overrun(reads, monotonic_ns());
	pthread_mutex_unlock(&reads->lock);
}

int file_reads_take_sample(struct file_reads *reads, const struct sample *sample)
{
	size_t filter = sample->event->index - reads->first_event;
	const struct owner *owner;
	struct traced_read read;
	int ret = 0;

	if (filter >= FILTERS || sample->raw.size < sizeof(read) + sizeof(uint32_t))
		return 0;
	memcpy(&read, sample->raw.at + sample->raw.size - sizeof(uint32_t) - sizeof(read),
	       sizeof(read));
	read.last_page = MIN_OF(read.last_page, read.first_page + READ_PAGES_MAX);
	pthread_mutex_lock(&reads->lock);
	owner = hash_find(&reads->owners, &(uint64_t){ sample_pid(sample) });
	if (filter == reads->filter && sample_time(sample) >= reads->since && !reads->is_overrun) {
		ret = count_read(reads, owner ? owner->service : 0, read);
		stop_if_overrun(reads, sample_time(sample));
	}
	pthread_mutex_unlock(&reads->lock);
	return ret;
}

static int set_owner(struct file_reads *reads, uint64_t pid, uint64_t service)
{
	struct owner *owner = hash_insert(&reads->owners, &pid);

	if (owner)
		owner->service = service;
	return owner ? 0 : -ENOMEM;
}

int file_reads_set_owner(struct file_reads *reads, int pid, size_t service)
{
	int ret;

	pthread_mutex_lock(&reads->lock);
	ret = set_owner(reads, (uint32_t)pid, service);
	pthread_mutex_unlock(&reads->lock);
	return ret;
}

int file_reads_take_fork(struct file_reads *reads, uint32_t parent, uint32_t child)
{
	const struct owner *owner;
	int ret;

	pthread_mutex_lock(&reads->lock);
	owner = hash_find(&reads->owners, &(uint64_t){ parent });
	ret = owner ? set_owner(reads, child, owner->service) : 0;
	pthread_mutex_unlock(&reads->lock);
	return ret;
}

uint64_t file_reads_choose_filter(struct file_reads *reads)
{
	uint64_t now = monotonic_ns();
	unsigned int filter;
	double load;
	bool is_on;

	pthread_mutex_lock(&reads->lock);
	filter = MIN_OF(reads->filter, FILTERS - 1);
	control(reads, filter, PERF_EVENT_IOC_DISABLE, NULL);
	load = reads->is_overrun ? OVERRUN_FACTOR : load_at(reads, now, 0);
	/* A strict filter may have let few through by chance, so it is eased one step at a time. */
	if (load * (1 << BITS_A_FILTER) < 0.5 && filter)
		filter -= reads->filter < FILTERS;
	while (load > 1 && filter < FILTERS) {
		load /= 1 << BITS_A_FILTER;
		filter++;
	}
	reads->is_overrun = false;
	reads->work = reads->strangers = 0;
	reads->since = now;
	reads->filter = filter;
	is_on = filter < FILTERS && enable_filter(reads);
	pthread_mutex_unlock(&reads->lock);
	return is_on ? UINT64_C(1) << filter * BITS_A_FILTER : 0;
}

void file_reads_restart(struct file_reads *reads)
{
	pthread_mutex_lock(&reads->lock);
	reads->since = monotonic_ns();
	reads->work = reads->strangers = 0;
	file_reads_free(reads);
	pthread_mutex_unlock(&reads->lock);
}

int file_reads_count(struct file_reads *reads, struct file_read_counts *counts)
{
	int ret = 0;

	counts->count = 0;
	pthread_mutex_lock(&reads->lock);
	hash_foreach(const struct file_read_count, file, &reads->files)
		ret = ret ? ret : vec_append(counts, *file);
	pthread_mutex_unlock(&reads->lock);
	return ret;
}
