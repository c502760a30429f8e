/* Watches drawn frames through the kernel's page_idle bitmap. */
#include "base/file.h"
#include "capture/touch/scanner.h"

#define WORD_FRAMES 64

static uint64_t word_offset(const struct drawn_frame *frame)
{
	return frame->head / WORD_FRAMES * sizeof(uint64_t);
}

/* What is on no LRU list cannot be marked, and so counts as touched. */
void idle_mark(const struct touch_scan *scan, const struct drawn_frames *frames)
{
	uint64_t word = 0;

	vec_foreach(frame, frames) {
		word |= UINT64_C(1) << frame->head % WORD_FRAMES;
		if (frame != vec_last(frames) && word_offset(frame + 1) == word_offset(frame))
			continue;
		file_write_at(scan->idle_bitmap, &word, sizeof(word), word_offset(frame));
		word = 0;
	}
}

/* Each read walks all who map the frame, so one that has been touched is not read again. */
uint32_t idle_read(const struct touch_scan *scan, struct drawn_frames *frames, uint64_t span_ns)
{
	uint64_t word = 0, offset = UINT64_MAX;
	uint32_t idle = 0;

	vec_foreach(frame, frames) {
		if (frame->touched_in == scan->round)
			continue;
		if (word_offset(frame) != offset) {
			word = 0;
			offset = word_offset(frame);
			file_read_at(scan->idle_bitmap, &word, sizeof(word), offset);
		}
		if (word >> frame->head % WORD_FRAMES & 1) {
			idle++;
			continue;
		}
		frame->touched_in = scan->round;
		frame->span_ms = (uint32_t)MIN_OF(span_ns / NS_PER_MS, UINT32_MAX);
	}
	return (uint32_t)frames->count - idle;
}

static void forget_touches(const struct touched_mappings *mappings)
{
	vec_foreach(mapping, mappings)
		mapping->touched_bytes = mapping->visits = 0;
}

void idle_count(const struct touch_scan *scan, struct watched_service *service, uint32_t round)
{
	uint64_t pages = UINT64_C(1) << service->draw.depth;
	double visits = 0;

	vec_foreach(process, &service->processes)
		if (process->way == WAY_DRAWN)
			forget_touches(&process->mappings);
	forget_touches(&service->cache);
	vec_foreach(frame, &service->draw.frames) {
		struct touched_mapping *mapping;

		/* A process that was denied halfway through has other mappings by now. */
		if (frame->owner != CACHE_OWNER &&
		    service->processes.items[frame->owner].way != WAY_DRAWN)
			continue;
		mapping = mapping_of_frame(service, frame);
		if (frame->touched_in < round || mapping->touched_bytes >= mapping->resident_bytes)
			continue;
		/* A frame of a large folio stands for a part of a visit. */
		visits += (double)pages / frame->folio_pages;
		mapping->visits += (uint64_t)visits;
		visits -= (double)(uint64_t)visits;
		mapping->touched_bytes =
			MIN_OF(mapping->touched_bytes + (pages << scan->walk.page_shift),
			       mapping->resident_bytes);
	}
}
