/* The parts of a touch scan that its own files share. Functions fail only with -ENOMEM. */
#pragma once

#include "capture/touch/touch_scan.h"
#include "machine/cgroup_memory.h"
#include "machine/pages/page_walk.h"
#include "machine/proc/process.h"

#define MINOR_BITS 20	 /* of a device's number */
#define FRAMES_MIN 1000	 /* that a draw may have, however small the service */
#define WHOLE_PERCENT 99 /* of a pool, for it to count as all there */
#define LONG_SPAN_MAX (3600 * NS_PER_SEC)

struct clocks {
	uint64_t wall, cpu;
};

/* How a process is read in this round. */
enum reading_way {
	WAY_NEW,     /* it came in this round, so smaps shows the bits since its birth */
	WAY_CLEARED, /* by smaps, after clear_refs */
	WAY_SIZED,   /* smaps tells its size, and its bits are left alone */
	WAY_DRAWN,   /* a sample of its frames tells its size, and with page_idle their use */
	WAY_DENIED,
};

/* Among many processes that share a pool. */
enum sharer_role {
	SHARER_NONE,
	SHARER_BUSY,	/* it is read, and stands for itself */
	SHARER_SAMPLED, /* it is read, and stands for the peers */
	SHARER_PEER,
};

/* Shared memory or a mapped file, of which frames were drawn under clear_refs. */
struct drawn_pool {
	uint64_t inode, device;
	uint64_t bytes;
	bool has_peers, is_untracked; /* the second if no process stands for one that was drawn */
};

struct touched_mappings {
	VEC(struct touched_mapping);
};

struct watched_process {
	int pid, thread; /* the second has its memory, if the first has exited */
	enum reading_way way;
	enum sharer_role role;
	bool is_listed, is_guest;
	bool has_run; /* since the round before this one began */
	struct clocks first_seen, cleared, read;
	uint64_t recent_cpu_ns;	      /* in the last round, or before the first */
	struct process_status status; /* when the frames were last drawn */
	bool has_lazy_frames;	      /* MADV_FREE has given back some of those, or once had */
	struct touched_mappings mappings;
};

/* One of a sample. It stands for 2^depth pages, at the draw's depth. */
struct drawn_frame {
	uint64_t frame, head; /* only the first frame of a folio has an idle bit */
	uint64_t address;
	uint32_t owner, mapping; /* indexes; the owner is a process, or CACHE_OWNER */
	uint32_t folio_pages;
	uint32_t depth;	     /* up to which it stays in the sample */
	uint32_t touched_in; /* the last round in which it was */
	uint32_t span_ms;    /* after which it was, in that round */
};

#define CACHE_OWNER UINT32_MAX

/* Sorted by frame: a word of the bitmap tells of 64 frames, and is dear to read. */
struct drawn_frames {
	VEC(struct drawn_frame);
};

struct draw {
	struct drawn_frames frames; /* without repeats */
	struct hash numbers;	    /* of those */
	unsigned int depth;
	size_t frames_max;
	uint64_t time, cost_ns; /* of drawing them */
};

struct watched_service {
	char *name;
	uint64_t started, kernel_bytes;
	VEC(struct watched_process) processes;
	struct draw draw;
	struct drawn_frames waits;
	struct hash pools; /* of drawn_pool */

	struct file_frames open_files;
	struct touched_mappings cache; /* @start is the address of a name, and @end a size */
	struct hash read_inodes;       /* so far; 0 stands for the files that are not named */
	struct cgroup_memory charges;
};

struct touch_scan {
	const struct sysroot *root;
	int idle_bitmap; /* negative if the kernel has none, or it cannot be written */
	int page_flags;
	struct page_walk walk;
	struct proc_maps maps;
	VEC(struct watched_service) services;
	VEC(uint64_t) round_starts; /* the last is that of @round */
	uint32_t round;		    /* from 1 */
	uint64_t reclaim_scans;	    /* when it began */
	uint64_t read_at, max_pause_ns;
	struct memory_speed speed;
	uint64_t speed_time;

	struct file_reads *reads;
	uint64_t read_stride; /* 0 unless reads are traced in this round */
	struct file_read_counts read_counts;
};

static inline bool scan_has_page_idle(const struct touch_scan *scan)
{
	return scan->idle_bitmap >= 0;
}

static inline struct touched_mapping *mapping_of_frame(const struct watched_service *service,
						       const struct drawn_frame *frame)
{
	return frame->owner == CACHE_OWNER
		       ? &service->cache.items[frame->mapping]
		       : &service->processes.items[frame->owner].mappings.items[frame->mapping];
}

/* touch_scan.c */
void watched_service_free(struct watched_service *service);
/* All zero for a process that has left. */
struct process_status watched_status(const struct touch_scan *scan,
				     struct watched_process *process);
struct clocks clocks_of(int pid);
/* Between @before and now: a walk over a process reaches its average page in the middle. */
struct clocks clocks_midway(struct clocks before, int pid);
/* Tells the trace of reads which service each process is in. */
int scan_name_readers(struct touch_scan *scan);

/* round_start.c. The first counts shared pages many times. */
double service_rough_bytes(const struct watched_service *service);
int service_draw(struct touch_scan *scan, struct watched_service *service);

/* smaps.c. A process that is gone gets no mappings, and one that may not be read WAY_DENIED. */
int smaps_read(struct touch_scan *scan, const struct watched_service *service,
	       struct watched_process *process);
struct touched_mapping mapping_of(const struct proc_map *map);
/* Takes what MADV_FREE has given back off the sizes of a process that was drawn. */
int smaps_drop_lazy(struct touch_scan *scan, struct watched_process *process);
bool maps_show_guest(const struct proc_maps *maps);

/*
 * page_draw.c: draws frames from the processes of WAY_DRAWN, and replaces their mappings. Nothing
 * is known of the past of a frame that is new to the sample, so it counts as touched in this round.
 */
int draw_processes(struct touch_scan *scan, struct watched_service *service);
/* A key is the number of a page in its file, or else in its address space. */
unsigned int draw_depth(uint64_t key);
/* Returns 1 if the sample has that frame already. */
int draw_add(struct draw *draw, struct drawn_frame frame);
void draw_deepen(struct draw *draw, unsigned int depth);
/* After the last of those: finds the folios, and sets the mappings' sizes. */
void draw_finish(const struct touch_scan *scan, struct watched_service *service);
/* Its KPF_* bits; this also sets @frame->head and @frame->folio_pages. */
uint64_t frame_describe(const struct touch_scan *scan, struct drawn_frame *frame);

/* sharers.c: of the processes of SHARER_PEER, a few are chosen to be read, and the rest drawn. */
bool status_shows_sharer(const struct process_status *status);
void sharers_choose(struct watched_service *service, uint32_t round);
/* After a draw. With the next two, a pool counts once, in whatever ways its processes are read. */
int sharers_list_pools(struct watched_service *service);
/* What a mapping from smaps adds to the frames that were drawn. */
uint64_t sharers_own_bytes(const struct watched_service *service,
			   const struct touched_mapping *mapping, uint64_t private_bytes);
uint32_t sharers_flags(const struct watched_service *service, const struct watched_process *process,
		       const struct touched_mapping *mapping);

/* idle_pages.c */
void idle_mark(const struct touch_scan *scan, const struct drawn_frames *frames);
/* Returns how many have been touched in this round. */
uint32_t idle_read(const struct touch_scan *scan, struct drawn_frames *frames, uint64_t span_ns);
/* Sets what the mappings have touched from @round on. */
void idle_count(const struct touch_scan *scan, struct watched_service *service, uint32_t round);

/* page_cache.c: lists the cache of the open files, and with page_idle draws frames from it. */
void cache_read_charges(const struct touch_scan *scan, struct watched_service *service);
int cache_list(struct touch_scan *scan, struct watched_service *service);
int cache_append(struct touch_scan *scan, struct watched_service *service,
		 struct working_set_reading *reading);

/* memory_pressure.c: whether the service's old-looking pages might be reclaimed or demoted. */
bool memory_is_short(const struct sysroot *root, const struct watched_service *service);
/* Anonymous pages whose bits the kernel has cleared so far, to reclaim or demote them. */
uint64_t reclaim_scans(const struct sysroot *root);
