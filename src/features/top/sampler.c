#include "features/top/sampler.h"

#include "base/units.h"

static int analyse(struct top_sampler *sampler, struct recording *recording,
		   struct top_frame *frame)
{
	const struct attribution_query query = top_frame_query();
	const struct tiering before = sampler->tiering;
	struct attribution attribution = { 0 };
	struct capacity capacity = { 0 };
	uint64_t now = monotonic_ns();
	struct model model;
	const struct top_sources sources = {
		sampler->watch.root,	   &model,  &attribution,      &capacity,
		&sampler->watch.residency, &before, &sampler->tiering, now - sampler->tiering_time
	};
	int ret = model_init(&model, recording, (struct time_span){ 0 });

	sampler->tiering_time = now;
	ret = ret ? ret : tiering_read(&sampler->tiering, sampler->watch.root);
	ret = ret ? ret : attribution_begin(&attribution, &model, &query);
	ret = ret ? ret : model_replay(&model, (struct progress){ 0 }, &sampler->err);
	ret = ret ? ret : attribution_finish(&attribution);
	ret = ret ? ret
		  : capacity_read(&capacity, sampler->watch.root, &recording->machine,
				  recording_map(recording, UINT64_MAX), &sampler->err);
	ret = ret ? ret : watch_update_residency(&sampler->watch, recording, &sampler->err);
	ret = ret ? ret : top_frame_build(frame, &sources);
	capacity_free(&capacity);
	attribution_free(&attribution);
	model_free(&model);
	return ret;
}

int top_sampler_next(struct top_sampler *sampler, uint64_t window_ns, struct top_frame *frame)
{
	struct recording recording;
	int ret;

	if (!sampler->tiering_time) {
		sampler->tiering_time = monotonic_ns();
		if (tiering_read(&sampler->tiering, sampler->watch.root))
			return -ENOMEM;
	}
	sampler->watch.record->target.duration_ns = window_ns;
	ret = watch_open_window(&sampler->watch, &recording, &sampler->err);
	ret = ret ? ret : analyse(sampler, &recording, frame);
	watch_close_window(&recording);
	return ret;
}
