/*
 * The heat maps of the dashboard. Which addresses matter is known only at the end, so a bounded
 * random part of the samples is kept and binned then.
 */
#include "features/loads/dashboard/dashboard.h"

#define POINTS_MAX (1U << 18) /* in all measurements */
#define POINTS_MIN 1024	      /* in each */
#define ROWS_MAX 32
#define ROW_BYTES_MIN 4096
#define MAPPING_BANDS_MAX 4
#define BAND_SHARE_MIN 0.01

static uint64_t next_random(struct dashboard *dashboard)
{
	return hash_mix(dashboard->random += UINT64_C(0x9e3779b97f4a7c15));
}

int dashboard_heat_add(struct dashboard *dashboard, struct dashboard_activity *activity,
		       const struct heat_point *point)
{
	size_t kept = 0;

	if (next_random(dashboard) & ((UINT64_C(1) << activity->thinning) - 1))
		return 0;
	if (vec_append(&activity->points, *point))
		return -ENOMEM;
	if (activity->points.count < MAX_OF(POINTS_MAX / dashboard->activities.count, POINTS_MIN))
		return 0;
	vec_foreach(earlier, &activity->points)
		if (next_random(dashboard) & 1)
			activity->points.items[kept++] = *earlier;
	activity->points.count = kept;
	activity->thinning++;
	return 0;
}

/* A band shows the points of its mapping by offset, or else those of its slot by address. */
static bool position_in(const struct dashboard_band *band, const struct heat_point *point,
			uint64_t *position)
{
	*position = band->user ? point->offset : point->physical;
	return band->user ? point->mapping == band->user->mapping : point->slot == band->slot;
}

/* Rows are a power of two long, and aligned. False if the band has no points. */
static bool lay_out(struct dashboard_band *band, const struct dashboard_activity *activity)
{
	uint64_t low = UINT64_MAX, high = 0, position;

	vec_foreach(point, &activity->points) {
		if (position_in(band, point, &position)) {
			low = MIN_OF(low, position);
			high = MAX_OF(high, position);
		}
	}
	if (low > high)
		return false;
	if (band->user && band->user->mapping->bytes > high) { /* its cold ends tell as much */
		low = 0;
		high = band->user->mapping->bytes - 1;
	}
	for (band->row_bytes = ROW_BYTES_MIN;
	     high / band->row_bytes - low / band->row_bytes >= ROWS_MAX;)
		band->row_bytes *= 2;
	band->low = low / band->row_bytes * band->row_bytes;
	band->rows = (high - band->low) / band->row_bytes + 1;
	return true;
}

static int add_band(struct dashboard_bands *bands, const struct dashboard_activity *activity,
		    const struct dashboard_user *user, unsigned int slot)
{
	double its_weight = user ? user->weight : activity->weights[slot];
	struct dashboard_band band = { user, slot, .share = its_weight / activity->weight };
	double weight = 0;
	uint64_t position;

	vec_foreach(point, &activity->points)
		weight += point->weight;
	if (!(weight > 0) || !lay_out(&band, activity))
		return 0;
	band.shares = calloc(band.rows * activity->columns, sizeof(*band.shares));
	if (!band.shares || vec_append(bands, band)) {
		free(band.shares);
		return -ENOMEM;
	}
	vec_foreach(point, &activity->points) {
		uint64_t since = excess_over(point->time, activity->first_time);

		if (position_in(&band, point, &position))
			band.shares[(position - band.low) / band.row_bytes * activity->columns +
				    (since >> activity->shift)] += point->weight / weight;
	}
	return 0;
}

static unsigned int main_slot(const struct dashboard_user *user)
{
	unsigned int best = 0;

	for (unsigned int slot = 1; slot < DASHBOARD_SLOTS; slot++)
		best = user->weights[slot] > user->weights[best] ? slot : best;
	return best;
}

int dashboard_heat_finish(struct dashboard_activity *activity)
{
	int ret = 0;

	for (unsigned int slot = 0; !ret && slot < DASHBOARD_SLOT_UNKNOWN; slot++)
		ret = add_band(&activity->by_type, activity, NULL, slot);
	vec_foreach(user, &activity->mappings.users)
		if (!ret && activity->by_mapping.count < MAPPING_BANDS_MAX &&
		    user->weight >= BAND_SHARE_MIN * activity->weight &&
		    user->mapping->kind != MAPPING_UNKNOWN && user->mapping->kind != MAPPING_KERNEL)
			ret = add_band(&activity->by_mapping, activity, user, main_slot(user));
	return ret;
}
