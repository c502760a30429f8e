/*
 * Where data came from: the ALLOCATIONS payload, with the call chains that asked for large blocks,
 * and the PAGE_CACHE payload, with the files behind frames that the kernel read.
 */
#pragma once

#include "base/vec.h"
#include "machine/symbols/elf_file.h"

#define CALL_CHAIN_MAX 24
#define ALLOCATION_SITES_MAX 16384 /* in a recording */
/* A smaller block is mostly an allocator's spare room, which many callers go on to share. */
#define LARGE_BLOCK_MIN MIB
#define NO_CACHED_FILE UINT32_MAX

/* A call instruction, by its file. */
struct call_frame {
	const char *path;
	uint64_t offset;
	uint64_t inode;
	struct build_id build_id;
};

/* A call chain, innermost first. It is saved once, however many calls come through it. */
struct allocation_site {
	uint32_t number;
	uint32_t pid; /* of a process that has these files */
	uint32_t depth;
	struct call_frame frames[CALL_CHAIN_MAX];
};

/* As in the payload. */
struct allocation_call {
	uint32_t number; /* as in its [allocation] record */
	uint32_t site;	 /* in this payload or an earlier one */
};

/* Starts zeroed. After decoding, the paths point into the payload. */
struct allocations {
	VEC(struct allocation_site) sites;
	VEC(struct allocation_call) calls;
};

struct cached_frame {
	uint64_t frame;
	uint32_t file; /* an index of the paths, or NO_CACHED_FILE for what is not page cache */
};

/* Like struct allocations. */
struct cached_frames {
	VEC(const char *) paths;
	VEC(struct cached_frame) frames;
};

void allocations_encode(const struct allocations *allocations, struct buffer *out);
void cached_frames_encode(const struct cached_frames *cached, struct buffer *out);

/* These return 0, -ENOMEM or -EBADMSG. The caller frees the result even on failure. */
int allocations_decode(struct allocations *allocations, const void *data, size_t size);
int cached_frames_decode(struct cached_frames *cached, const void *data, size_t size);

void allocations_free(struct allocations *allocations);
void cached_frames_free(struct cached_frames *cached);
