/* Any bytes as a journal of move, and as the payloads that name data. */
#include <stdlib.h>

#include "features/move/journal.h"
#include "recording/payloads/data_origins.h"
#include "support/fuzz.h"

static void try_journal(const uint8_t *data, size_t size)
{
	struct move_set set = { 0 };
	struct buffer text = { 0 };
	struct error err = { 0 };

	buffer_add(&text, data, size);
	if (!journal_parse(&set, text.data, &err))
		vec_foreach(run, &set.runs)
			if (move_run_process(&set, run)->pid <= 0 ||
			    run->end > move_run_mapping(&set, run)->end)
				abort();
	move_set_free(&set);
	buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct allocations allocations = { 0 };
	struct cached_frames cached = { 0 };

	try_journal(data, size);
	allocations_decode(&allocations, data, size);
	if (!cached_frames_decode(&cached, data, size))
		vec_foreach(frame, &cached.frames)
			if (frame->file != NO_CACHED_FILE && frame->file >= cached.paths.count)
				abort();
	allocations_free(&allocations);
	cached_frames_free(&cached);
	return 0;
}
