/* Adds up the DRAM to install, from the workload's need and the kernel's counters for each node. */
#include <math.h>

#include "base/units.h"
#include "features/plan/buying/purchase.h"

#define STRUCT_PAGE_BYTES 64
/* A larger gap between the map and MemTotal is memory that is offline or in a balloon. */
#define BOOT_RESERVE_MAX(installed) fmax(2.0 * GIB, (installed) / 16)

/* What the target has on one node. */
struct holding {
	double ram, hugetlb, files;
};

struct reader {
	struct ledger *ledger;
	const struct recording *recording;
	const struct memory_map *map;
	const struct residency *snapshot; /* may be NULL */
	double unnamed[PLAN_SOCKETS + 1]; /* kernel memory that is in none of the counters */
	double target_ram;
};

static double excess(double amount, double less)
{
	return fmax(amount - less, 0);
}

static double sum_of(const double *by_socket)
{
	double total = 0;

	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		total += by_socket[socket];
	return total;
}

/* With no weights at all, the unknown socket has the whole. */
static void spread(double *by_socket, double bytes, const double *weights)
{
	double total = sum_of(weights);

	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		by_socket[socket] += bytes * (total > 0 ? weights[socket] / total
							: socket == PLAN_UNKNOWN_SOCKET);
}

/* Takes from all sockets in proportion, and returns how much there was to take. */
static double reduce(double *by_socket, double bytes)
{
	double total = sum_of(by_socket);

	for (size_t socket = 0; total > 0 && socket <= PLAN_SOCKETS; socket++)
		by_socket[socket] *= excess(total, bytes) / total;
	return fmin(total, bytes);
}

static size_t socket_of_node(const struct machine *machine, int id)
{
	const struct machine_node *node = machine_node(machine, id);
	int home = node && node->home >= 0 ? node->home : id;

	/* Without NUMA no CPU names a node. */
	vec_foreach(cpu, &machine->cpus)
		if (cpu->socket >= 0 && (cpu->node == home || machine->nodes.count <= 1))
			return socket_number(cpu->socket);
	return PLAN_UNKNOWN_SOCKET;
}

/* @holdings has an entry for each node of @stats. */
static void find_holdings(const struct reader *reader, const struct memory_stats *stats,
			  struct holding *holdings)
{
	const struct residency *snapshot = reader->snapshot;

	vec_foreach(mapping, &snapshot->mappings) {
		residency_foreach_amount(amount, snapshot, mapping) {
			const struct residency_range *range = residency_range(snapshot, amount);
			const struct memory_counters *node = memory_stats_node(stats, range->node);
			struct holding *holding = &holdings[node ? node - stats->nodes.items : 0];
			enum memory_role role = resident_role(reader->recording, range);

			if (role == ROLE_STORAGE || role_stays(role))
				continue;
			holding->ram += (double)amount->total_bytes;
			if (mapping->is_hugetlb)
				holding->hugetlb += (double)amount->total_bytes;
			else if (mapping_name_is_disk_file(mapping->name))
				holding->files += (double)amount->total_bytes;
		}
	}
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

static void add_node(struct reader *reader, const struct memory_counters *node,
		     const struct holding *target, struct notes *notes)
{
	struct ledger *ledger = reader->ledger;
	size_t socket = socket_of_node(&reader->recording->machine, node->node);
	enum memory_tier tier = memory_map_node_tier(reader->map, node->node);
	double counters[MEMSTATS], files, anonymous, others, slow;

	if (tier == TIER_FAST || tier == TIER_DEVICE)
		return;
	for (size_t i = 0; i < MEMSTATS; i++)
		counters[i] = (double)node->bytes[i];
	files = fmin(target->files, counters[MEMSTAT_PAGE_CACHE]);
	anonymous = target->ram - target->hugetlb - files;
	others = excess(counters[MEMSTAT_ANONYMOUS] + counters[MEMSTAT_SHMEM], anonymous);
	reader->target_ram += target->ram;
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
		ledger->others_on_slow +=
			others + excess(counters[MEMSTAT_HUGETLB], target->hugetlb);
		return;
	}
	slow = slow_beside_dram(reader, node, notes);
	ledger->slow_by_socket[socket] += slow;
	ledger->dram_by_socket[socket] += counters[MEMSTAT_TOTAL] - slow;
	ledger->items[DRAM_HUGETLB][socket] += excess(counters[MEMSTAT_HUGETLB], target->hugetlb);
	ledger->items[DRAM_LOCKED][socket] +=
		fmax(counters[MEMSTAT_LOCKED], counters[MEMSTAT_UNEVICTABLE]);
	ledger->items[DRAM_OTHER_PROCESSES][socket] += others;
}

/* The workload's locked memory is a part of its need, and others' is a part of their memory. */
static void remove_overlaps(struct reader *reader)
{
	struct ledger *ledger = reader->ledger;
	double locked = 0;

	for (size_t i = 0; reader->snapshot && i < reader->snapshot->processes.count; i++)
		locked += (double)reader->snapshot->processes.items[i].locked_bytes;
	ledger->workload_locked =
		reduce(ledger->items[DRAM_LOCKED], fmin(locked, reader->target_ram));
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		ledger->items[DRAM_OTHER_PROCESSES][socket] =
			excess(ledger->items[DRAM_OTHER_PROCESSES][socket],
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
			excess(reader->unnamed[socket],
			       ledger->slow_by_socket[socket] * ledger->struct_pages);
}

static void add_boot_reserve(struct ledger *ledger, struct notes *notes)
{
	double reserve = excess(ledger->dram_installed * (1 - ledger->struct_pages),
				sum_of(ledger->dram_by_socket));

	if (reserve <= BOOT_RESERVE_MAX(ledger->dram_installed))
		spread(ledger->items[DRAM_BOOT], reserve, ledger->dram_by_socket);
	else
		notes_add(
			notes, NOTE_WARNING, "dram_reserved",
			"%s of the DRAM is offline or was reserved at boot. The total leaves it out: add what a crash kernel or the like needs.",
			format_size(round_saturating(reserve)).text);
}

/* Counters with no snapshot of the target will do only if they were read without it running. */
static const struct memory_stats *usable_counters(const struct model *model)
{
	const struct residency *peak = residency_history_peak(&model->residency);

	if (peak)
		return &peak->machine;
	return model->recording->session.target == TARGET_COMMAND
		       ? residency_history_counters(&model->residency)
		       : NULL;
}

int ledger_read(struct ledger *ledger, const struct model *model, double cache_bytes,
		struct notes *notes)
{
	const struct memory_stats *stats = usable_counters(model);
	struct reader reader = { ledger, model->recording,
				 recording_map(model->recording, UINT64_MAX),
				 residency_history_peak(&model->residency) };
	struct holding *holdings;

	*ledger = (struct ledger){
		.dram_installed = (double)memory_map_tier_capacity(reader.map, TIER_DRAM),
		.struct_pages = STRUCT_PAGE_BYTES / fmax(model->recording->machine.page_size, 4096),
	};
	if (!stats || !stats->nodes.count)
		return 0;
	holdings = calloc(stats->nodes.count, sizeof(*holdings));
	if (!holdings)
		return -ENOMEM;
	if (reader.snapshot) {
		find_holdings(&reader, stats, holdings);
		cache_bytes =
			fmax(cache_bytes,
			     (double)residency_unmapped_bytes(reader.snapshot, RESIDENCY_ANY_TYPE));
	}
	for (size_t i = 0; i < stats->nodes.count; i++)
		add_node(&reader, &stats->nodes.items[i], &holdings[i], notes);
	free(holdings);
	ledger->spare[SPARE_PAGE_CACHE] = excess(ledger->spare[SPARE_PAGE_CACHE], cache_bytes);
	remove_overlaps(&reader);
	name_the_unnamed(&reader, &stats->machine);
	add_boot_reserve(ledger, notes);
	ledger->is_known = true;
	ledger->knows_workload = reader.snapshot;
	return 0;
}

void ledger_remove_others(struct ledger *ledger, double bytes)
{
	reduce(ledger->items[DRAM_OTHER_PROCESSES], bytes);
}

double ledger_contents(const struct ledger *ledger, double growth)
{
	double bytes = 0;

	for (size_t item = 0; item < DRAM_ITEMS; item++)
		bytes += sum_of(ledger->items[item]) * (item == DRAM_PAGE_TABLES ? growth : 1);
	return bytes;
}

/* installed = (contents + struct pages of both tiers) (1 + headroom) */
static double to_install(const struct ledger *ledger, double headroom, double contents, double slow)
{
	return (contents + slow * ledger->struct_pages) /
	       (1 / (1 + headroom) - ledger->struct_pages);
}

double ledger_room(const struct ledger *ledger, double headroom, double installed, double slow)
{
	return installed / (1 + headroom) - (installed + slow) * ledger->struct_pages;
}

static void add_overheads(double items[DRAM_ITEMS][PLAN_SOCKETS + 1], const struct ledger *ledger,
			  const double *slow_by_socket, double headroom)
{
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
		double contents = 0, total;

		for (size_t item = 0; item < DRAM_ITEMS; item++)
			contents += items[item][socket];
		total = to_install(ledger, headroom, contents, slow_by_socket[socket]);
		items[DRAM_SLOW_STRUCT_PAGES][socket] =
			slow_by_socket[socket] * ledger->struct_pages;
		items[DRAM_OWN_STRUCT_PAGES][socket] = total * ledger->struct_pages;
		items[DRAM_HEADROOM][socket] = total - total / (1 + headroom);
	}
}

struct plan_dram ledger_add_up(const struct ledger *ledger, struct workload_parts parts,
			       double growth, double headroom)
{
	const double *weights = parts.by_socket && sum_of(parts.by_socket) > 0
					? parts.by_socket
					: ledger->dram_by_socket;
	double installed = sum_of(ledger->slow_by_socket), slow[PLAN_SOCKETS + 1] = { 0 };
	double needed =
		(parts.cold_takes_memory ? growth * parts.cold : 0) + ledger->others_on_slow;
	double items[DRAM_ITEMS][PLAN_SOCKETS + 1];
	struct plan_dram dram = {
		ledger->is_known,
		ledger->knows_workload,
		.hosts = 1,
		.installed = round_saturating(ledger->dram_installed),
		.slow_installed = round_saturating(installed),
		.slow_needed = round_saturating(needed),
		.no_slow_total = round_saturating(to_install(
			ledger, headroom,
			ledger_contents(ledger, growth) + parts.code + ledger->others_on_slow +
				growth * (parts.hot + parts.locked + parts.cold),
			0)),
	};

	memcpy(items, ledger->items, sizeof(items));
	spread(items[DRAM_PAGE_TABLES], (growth - 1) * sum_of(items[DRAM_PAGE_TABLES]),
	       ledger->items[DRAM_PAGE_TABLES]);
	spread(items[DRAM_HOT_SET], growth * parts.hot, weights);
	spread(items[DRAM_CODE], parts.code, weights);
	spread(items[DRAM_LOCKED], growth * parts.locked, weights);
	spread(slow, fmax(installed, needed), installed > 0 ? ledger->slow_by_socket : weights);
	add_overheads(items, ledger, slow, headroom);
	for (size_t item = 0; ledger->is_known && item < DRAM_ITEMS; item++) {
		for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++) {
			dram.by_socket[socket][item] = round_saturating(items[item][socket]);
			dram.items[item] =
				add_saturating(dram.items[item], dram.by_socket[socket][item]);
		}
		dram.total = add_saturating(dram.total, dram.items[item]);
	}
	for (size_t item = 0; item < SPARE_ITEMS; item++)
		dram.spare[item] = round_saturating(ledger->spare[item]);
	return dram;
}

static void add_to(uint64_t *sums, const uint64_t *more, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] = add_saturating(sums[i], more[i]);
}

void plan_dram_add(struct plan_dram *sum, const struct plan_dram *more)
{
	sum->is_known = more->is_known && (sum->is_known || !sum->hosts);
	sum->knows_workload = more->knows_workload && (sum->knows_workload || !sum->hosts);
	sum->hosts++;
	for (size_t socket = 0; socket <= PLAN_SOCKETS; socket++)
		add_to(sum->by_socket[socket], more->by_socket[socket], DRAM_ITEMS);
	add_to(sum->items, more->items, DRAM_ITEMS);
	add_to(sum->spare, more->spare, SPARE_ITEMS);
	add_to(&sum->total, &more->total, 1);
	add_to(&sum->installed, &more->installed, 1);
	add_to(&sum->slow_installed, &more->slow_installed, 1);
	add_to(&sum->slow_needed, &more->slow_needed, 1);
	add_to(&sum->no_slow_total, &more->no_slow_total, 1);
}
