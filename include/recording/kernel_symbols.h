/*
 * The kernel symbols of the boot that a recording was made in. They come from a file that the user
 * gives, else from the recording, else from this machine if it has not been restarted since.
 * Another boot's are never used.
 *
 * A consumer passes its records and payloads on, and calls kernel_symbols_load() before it looks
 * anything up with kallsyms_find(&symbols->table, address). Until then they cost next to nothing.
 * The payload comes before the samples in a recording of kernel allocations, else after them.
 */
#pragma once

#include "machine/symbols/kallsyms.h"
#include "recording/recording.h"

/* How perf names the mapping of the kernel; the name of the symbol at its offset follows. */
#define PERF_KERNEL_MAP "[kernel.kallsyms]"

/* Starts zeroed, but for @path. */
struct kernel_symbols {
	const char *path; /* of a saved /proc/kallsyms, or NULL */
	struct kallsyms table;
	VEC(struct buffer) packed;	  /* payloads that are not in the table yet */
	uint64_t text_start, stext_start; /* as the recording states them, or 0 */
	bool is_loaded;
};

/* Both pass over what is not for them. */
void kernel_symbols_take_record(struct kernel_symbols *symbols, const struct record *record);
int kernel_symbols_take_payload(struct kernel_symbols *symbols, const struct payload *payload);

/*
 * Fills the table, which stays empty if no symbols can be had; call it again for later payloads.
 * It fails only for lack of memory, or if the file at @path is bad or of another boot.
 */
int kernel_symbols_load(struct kernel_symbols *symbols, const struct recording *recording,
			struct error *err);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* Appends the payload for the lines of /proc/kallsyms in @text. */
void kernel_symbols_encode(const struct buffer *text, struct buffer *out);
