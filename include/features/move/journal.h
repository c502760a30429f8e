/*
 * The journal: where each page was before it was moved. It is whole and on disk before the first
 * page moves, so it serves after a kill too. memtype-move(1) has the format.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "features/move/move_set.h"

/*
 * Adds @set to the journal at @path, or makes one. A journal of another boot can undo nothing, and
 * is replaced. A file that is not a journal is left alone.
 */
int journal_write(const char *path, const struct move_set *set, struct error *err);

/* Fills @set, which starts zeroed and which the caller frees even on failure. */
int journal_read(struct move_set *set, const char *path, struct error *err);
/* The same from @text, which it cuts up. */
int journal_parse(struct move_set *set, char *text, struct error *err);
