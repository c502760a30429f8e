#include "capture/scan/idle_pages.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>

#include "base/file.h"
#include "base/hash.h"
#include "machine/pages/pagemap.h"

/* This many give the touched share within half a point, at any size of memory. */
#define SAMPLE_FRAMES 40000
#define WORD_FRAMES 64

int idle_pages_init(struct idle_pages *idle, const struct sysroot *root)
{
	*idle = (struct idle_pages){
		.bitmap = sysroot_open(root, O_RDWR, "/sys/kernel/mm/page_idle/bitmap"),
		.page_flags = sysroot_open(root, O_RDONLY, "/proc/kpageflags"),
	};
	return page_walk_init(&idle->walk, root);
}

void idle_pages_free(struct idle_pages *idle)
{
	file_close(&idle->bitmap);
	file_close(&idle->page_flags);
	page_walk_free(&idle->walk);
	vec_free(&idle->frames);
}

void idle_pages_restart(struct idle_pages *idle, uint64_t resident_bytes)
{
	idle->frames.count = 0;
	idle->one_in = (resident_bytes >> idle->walk.page_shift) / SAMPLE_FRAMES + 1;
	idle->salt = hash_mix(idle->salt + 1);
}

static uint64_t frame_flags(const struct idle_pages *idle, uint64_t frame)
{
	uint64_t flags = 0;

	file_read_at(idle->page_flags, &flags, sizeof(flags), frame * sizeof(flags));
	return flags;
}

/* Only the first frame of a large page has an idle bit. It is aligned to the page's size. */
static uint64_t head_of(const struct idle_pages *idle, uint64_t frame, uint64_t *flags)
{
	while ((*flags = frame_flags(idle, frame)) >> KPF_COMPOUND_TAIL & 1 && frame)
		frame &= frame - 1;
	return frame;
}

/* Frames are drawn by their number, so that processes which share one agree about it. */
static int draw(struct idle_pages *idle, uint64_t entry)
{
	uint64_t frame = entry & PAGEMAP_FRAME, flags, word;

	if (hash_mix(frame ^ idle->salt) % idle->one_in)
		return 0;
	frame = head_of(idle, frame, &flags);
	if (flags >> KPF_ZERO_PAGE & 1)
		return 0;
	/* What is on no LRU list cannot be marked, and so counts as touched. */
	word = UINT64_C(1) << frame % WORD_FRAMES;
	file_write_at(idle->bitmap, &word, sizeof(word), frame / WORD_FRAMES * sizeof(word));
	return vec_append(&idle->frames, frame);
}

int idle_pages_mark(struct idle_pages *idle, pid_t pid, int pagemap,
		    const struct touched_mapping *mapping)
{
	const struct proc_map map = { mapping->start, mapping->end, .name = "" };
	struct page_walk *walk = &idle->walk;
	ssize_t count;

	page_walk_begin_process(walk, pid, pagemap, mapping->resident_bytes);
	page_walk_begin_mapping(walk, &map);
	while ((count = page_walk_next(walk)) > 0) {
		for (ssize_t i = 0; i < count; i++) {
			if (!(walk->entries[i] & PAGEMAP_PRESENT))
				continue;
			walk->found++;
			if (draw(idle, walk->entries[i]))
				return -ENOMEM;
		}
	}
	return count == -ENOMEM ? -ENOMEM : 0;
}

double idle_pages_touched(const struct idle_pages *idle, size_t first, size_t count)
{
	size_t touched = 0;

	for (size_t i = first; i < first + count; i++) {
		uint64_t frame = idle->frames.items[i], word = 0;

		file_read_at(idle->bitmap, &word, sizeof(word), frame / WORD_FRAMES * sizeof(word));
		touched += !(word >> frame % WORD_FRAMES & 1);
	}
	return count ? (double)touched / (double)count : 1;
}
