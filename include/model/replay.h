/* Reads a recording through, once, for any number of consumers. Analyses use it through model.h. */
#pragma once

#include "base/progress.h"
#include "base/time_span.h"
#include "model/consumer.h"
#include "recording/recording.h"

struct replay_options {
	struct time_span span;
	struct progress progress;
};

/* Damage is no failure: it is noted in @recording, and all that was intact has been handed on. */
int replay(struct recording *recording, const struct consumer *consumers, size_t count,
	   struct replay_options options, struct error *err);
