/* Adds up the DRAM to install, from the workload's need and the kernel's counters for each node. */
#include <math.h>

#include "base/units.h"
#include "features/plan/buying/purchase.h"

#define STRUCT_PAGE_BYTES 64
/* A larger gap between the map and MemTotal is memory that is offline or in a balloon. */
#define BOOT_RESERVE_MAX(installed) fmax(2.0 * GIB, (installed) / 16)

struct holding {
	double anonymous, hugetlb, files;
};

struct reader {
	struct ledger *ledger;
	const struct recording *recording;
	const struct memory_map *map;
	const struct residency *snapshot; /* may be empty */
	double unnamed[PLAN_SOCKETS + 1]; /* kernel memory that is in none of the counters */
};

double sum_of_sockets(const double by_socket[PLAN_SOCKETS + 1])
{
	return stats_sum(by_socket, PLAN_SOCKETS + 1);
}

/* With no weights at all, the unknown socket has the whole. */
static void spread(double *by_socket, double bytes, const double *weights)
{
	double total = sum_of_sockets(weights);

	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		by_socket[socket] += bytes * (total > 0 ? weights[socket] / total
							: socket == PLAN_UNKNOWN_SOCKET);
}

/* Takes from all sockets in proportion, and returns how much there was to take. */
static double reduce(double *by_socket, double bytes)
{
	double total = sum_of_sockets(by_socket);

	for (size_t socket = 0; total > 0 && socket <= PLAN_SOCKETS; socket++)
		by_socket[socket] *= fdim(total, bytes) / total;
	return fmin(total, bytes);
}

/* What the target has on one node. The first node gets what is on none that is known. */
static struct holding holding_on(const struct reader *reader, const struct memory_counters *node)
{
	const struct residency *snapshot = reader->snapshot;
	struct holding holding = { 0 };

	vec_foreach(mapping, &snapshot->mappings) {
		residency_foreach_amount(amount, snapshot, mapping) {
			const struct residency_range *range = residency_range(snapshot, amount);
			const struct memory_counters *own =
				memory_stats_node(&snapshot->machine, range->node);

			if (range->role == ROLE_STORAGE || role_stays(range->role) ||
			    node != (own ? own : snapshot->machine.nodes.items))
				continue;
			if (mapping->is_hugetlb)
				holding.hugetlb += (double)amount->total_bytes;
			else if (mapping_name_is_disk_file(mapping->name))
				holding.files += (double)amount->total_bytes;
			else
				holding.anonymous += (double)amount->total_bytes;
		}
	}
	return holding;
}

/* Firmware may put slow memory on a node that has DRAM, and then only the map tells them apart. */
static double slow_beside_dram(const struct reader *reader, const struct memory_counters *node,
			       struct notes *notes)
{
	double bytes = 0;

	vec_foreach(segment, &reader->map->segments)
		if (segment->node == node->node && role_of(&segment->class) == ROLE_SLOW)
			bytes += (double)memory_segment_size(segment);
	if (bytes > 0)
		notes_add(
			notes, NOTE_INFO, "mixed_node",
			"Node %d has slow memory beside other RAM, and the kernel counts them as one. What other processes have there is taken to be in DRAM.",
			node->node);
	return fmin(bytes, (double)node->bytes[MEMSTAT_TOTAL]);
}

static void add_node(struct reader *reader, const struct memory_counters *node, struct notes *notes)
{
	struct holding target = holding_on(reader, node);
	struct ledger *ledger = reader->ledger;
	size_t socket = socket_number(machine_socket_near(&reader->recording->machine, node->node));
	enum memory_tier tier = memory_map_node_tier(reader->map, node->node);
	double counters[MEMSTATS], files, anonymous, others, slow;

	if (tier == TIER_FAST || tier == TIER_DEVICE)
		return;
	for (size_t i = 0; i < MEMSTATS; i++)
		counters[i] = (double)node->bytes[i];
	files = fmin(target.files, counters[MEMSTAT_PAGE_CACHE]);
	anonymous = target.anonymous + target.files - files;
	others = fdim(counters[MEMSTAT_ANONYMOUS] + counters[MEMSTAT_SHMEM], anonymous);
	reader->unnamed[socket] += (double)memory_counters_other(node);
	ledger->workload_anonymous += anonymous;
	ledger->spare[SPARE_PAGE_CACHE] += counters[MEMSTAT_PAGE_CACHE] - files;
	ledger->spare[SPARE_SLAB] += counters[MEMSTAT_SLAB_RECLAIMABLE];
	/* The kernel's memory cannot migrate, so it belongs in DRAM wherever it is now. */
	ledger->items[DRAM_PAGE_TABLES][socket] += counters[MEMSTAT_PAGE_TABLES];
	ledger->items[DRAM_KERNEL][socket] +=
		counters[MEMSTAT_SLAB_UNRECLAIMABLE] + counters[MEMSTAT_KERNEL_STACKS];
	if (tier == TIER_SLOW) {
		ledger->slow_by_socket[socket] += counters[MEMSTAT_TOTAL];
		ledger->others_on_slow += others + fdim(counters[MEMSTAT_HUGETLB], target.hugetlb);
		return;
	}
	slow = slow_beside_dram(reader, node, notes);
	ledger->slow_by_socket[socket] += slow;
	ledger->dram_by_socket[socket] += counters[MEMSTAT_TOTAL] - slow;
	ledger->items[DRAM_HUGETLB][socket] += fdim(counters[MEMSTAT_HUGETLB], target.hugetlb);
	ledger->items[DRAM_LOCKED][socket] +=
		fmax(counters[MEMSTAT_LOCKED], counters[MEMSTAT_UNEVICTABLE]);
	ledger->items[DRAM_OTHER_PROCESSES][socket] += others;
}

/* The workload's locked memory is a part of its need, and others' is a part of their memory. */
static void remove_overlaps(struct reader *reader)
{
	const struct residency *snapshot = reader->snapshot;
	struct ledger *ledger = reader->ledger;
	double locked = 0;

	vec_foreach(process, &snapshot->processes)
		locked += (double)MIN_OF(
			process->locked_bytes,
			residency_process_bytes(snapshot, process, RESIDENCY_ANY_TYPE));
	ledger->workload_locked = reduce(ledger->items[DRAM_LOCKED], locked);
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		ledger->items[DRAM_OTHER_PROCESSES][socket] =
			fdim(ledger->items[DRAM_OTHER_PROCESSES][socket],
			     ledger->items[DRAM_LOCKED][socket]);
}

/* Hotplugged memory got its struct pages from the allocator, and no counter names them. */
static void name_the_unnamed(struct reader *reader, const struct memory_counters *machine)
{
	struct ledger *ledger = reader->ledger;

	ledger->spare[SPARE_BALLOON] =
		reduce(reader->unnamed, (double)machine->bytes[MEMSTAT_BALLOON]);
	ledger->spare[SPARE_ZFS_CACHE] =
		reduce(reader->unnamed, (double)machine->bytes[MEMSTAT_ZFS_CACHE]);
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		ledger->items[DRAM_KERNEL][socket] +=
			fdim(reader->unnamed[socket],
			     ledger->slow_by_socket[socket] * ledger->struct_pages);
}

static void add_boot_reserve(struct ledger *ledger, struct notes *notes)
{
	double reserve = fdim(ledger->dram_installed * (1 - ledger->struct_pages),
			      sum_of_sockets(ledger->dram_by_socket));

	if (reserve <= BOOT_RESERVE_MAX(ledger->dram_installed))
		spread(ledger->items[DRAM_BOOT], reserve, ledger->dram_by_socket);
	else
		notes_add(
			notes, NOTE_WARNING, "dram_reserved",
			"%s of the DRAM is offline or was reserved at boot. The total leaves it out: add what a crash kernel or the like needs.",
			format_size(round_saturating(reserve)).text);
}

void ledger_read(struct ledger *ledger, const struct model *model, struct notes *notes)
{
	const struct residency none = { 0 }, *peak = residency_history_peak(&model->residency);
	const struct memory_stats *stats = peak ? &peak->machine : NULL;
	struct reader reader = { ledger, model->recording,
				 recording_map(model->recording, UINT64_MAX), peak ? peak : &none };

	*ledger = (struct ledger){
		.dram_installed = (double)memory_map_tier_capacity(reader.map, TIER_DRAM),
		.struct_pages = STRUCT_PAGE_BYTES / fmax(model->recording->machine.page_size, 4096),
	};
	/* Counters with no snapshot of the target will do only if they were read before it ran. */
	if (!peak && model->recording->session.target == TARGET_COMMAND)
		stats = residency_history_counters(&model->residency);
	if (!stats || !stats->nodes.count)
		return;
	vec_foreach(node, &stats->nodes)
		add_node(&reader, node, notes);
	remove_overlaps(&reader);
	name_the_unnamed(&reader, &stats->machine);
	add_boot_reserve(ledger, notes);
	ledger->is_known = true;
	ledger->knows_workload = peak;
}

void ledger_remove_cache(struct ledger *ledger, double bytes)
{
	ledger->spare[SPARE_PAGE_CACHE] = fdim(ledger->spare[SPARE_PAGE_CACHE], bytes);
}

void ledger_remove_others(struct ledger *ledger, double bytes)
{
	reduce(ledger->items[DRAM_OTHER_PROCESSES], bytes);
}

static double contents_of(const struct ledger *ledger, double growth)
{
	double bytes = (growth - 1) * sum_of_sockets(ledger->items[DRAM_PAGE_TABLES]);

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		bytes += sum_of_sockets(ledger->items[item]);
	return bytes;
}

/* installed = (contents + struct pages of both tiers) (1 + headroom) */
static double to_install(const struct ledger *ledger, double headroom, double contents, double slow)
{
	return (contents + slow * ledger->struct_pages) /
	       (1 / (1 + headroom) - ledger->struct_pages);
}

double ledger_room(const struct ledger *ledger, double growth, double headroom, double installed,
		   double slow)
{
	return installed / (1 + headroom) - (installed + slow) * ledger->struct_pages -
	       contents_of(ledger, growth);
}

static void add_up_socket(struct plan_dram *dram, const struct ledger *ledger, size_t socket,
			  double slow, double headroom)
{
	double contents = 0, total;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		contents += dram->items[item][socket];
	total = to_install(ledger, headroom, contents, slow);
	dram->items[DRAM_SLOW_STRUCT_PAGES][socket] = slow * ledger->struct_pages;
	dram->items[DRAM_OWN_STRUCT_PAGES][socket] = total * ledger->struct_pages;
	dram->items[DRAM_HEADROOM][socket] = total - total / (1 + headroom);
	for (size_t item = 0; item < DRAM_ITEMS; item++) {
		dram->items[item][socket] = round(dram->items[item][socket]);
		dram->total += dram->items[item][socket];
	}
}

struct plan_dram ledger_add_up(const struct ledger *ledger, struct workload_parts parts,
			       double growth, double headroom)
{
	bool has_weights = parts.by_socket && sum_of_sockets(parts.by_socket) > 0;
	const double *weights = has_weights ? parts.by_socket : ledger->dram_by_socket;
	double all = contents_of(ledger, growth) + ledger->others_on_slow + parts.code +
		     growth * (parts.hot + parts.locked + parts.cold);
	double slow[PLAN_SOCKETS + 1] = { 0 };
	struct plan_dram dram = { !ledger->is_known, !ledger->knows_workload };

	if (!ledger->is_known)
		return dram;
	dram.installed = ledger->dram_installed;
	dram.slow_installed = sum_of_sockets(ledger->slow_by_socket);
	dram.slow_needed =
		round(ledger->others_on_slow + (parts.cold_takes_memory ? growth * parts.cold : 0));
	dram.no_slow_total = round(to_install(ledger, headroom, all, 0));
	memcpy(dram.spare, ledger->spare, sizeof(dram.spare));
	memcpy(dram.items, ledger->items, sizeof(dram.items));
	spread(dram.items[DRAM_HOT_SET], growth * parts.hot, weights);
	spread(dram.items[DRAM_CODE], parts.code, weights);
	spread(dram.items[DRAM_LOCKED], growth * parts.locked, weights);
	spread(slow, fmax(dram.slow_installed, dram.slow_needed),
	       dram.slow_installed > 0 ? ledger->slow_by_socket : weights);
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		dram.items[DRAM_PAGE_TABLES][socket] *= growth;
		add_up_socket(&dram, ledger, socket, slow[socket], headroom);
	}
	return dram;
}

void plan_dram_add(struct plan_dram *sum, const struct plan_dram *more)
{
	sum->lacks_counters |= more->lacks_counters;
	sum->lacks_workload |= more->lacks_workload;
	for (size_t item = 0; item < DRAM_ITEMS; item++)
		for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
			sum->items[item][socket] += more->items[item][socket];
	for (size_t item = 0; item < SPARE_ITEMS; item++)
		sum->spare[item] += more->spare[item];
	sum->total += more->total;
	sum->installed += more->installed;
	sum->slow_installed += more->slow_installed;
	sum->slow_needed += more->slow_needed;
	sum->no_slow_total += more->no_slow_total;
}
