#include "capture/scan/cgroup_charges.h"

#include "capture/scan/residency_scan.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

struct charge_walk {
	const struct sysroot *root;
	cgroup_charge_taker *take;
	void *context;
	struct buffer folder;
};

/*
 * A cgroup's figures include its descendants. They are read at different moments, so a child's may
 * exceed its parent's.
 */
static void take_from_parent(struct residency *parent, const struct residency *child)
{
	vec_foreach(whole, &parent->charges) {
		vec_foreach(part, &child->charges) {
			if (part->node != whole->node)
				continue;
			whole->anonymous -= MIN_OF(whole->anonymous, part->anonymous);
			whole->file -= MIN_OF(whole->file, part->file);
		}
	}
}

static int visit(struct charge_walk *walk, uint64_t levels_left, struct residency *parent)
{
	size_t length = walk->folder.size;
	struct folder children = { 0 };
	struct residency own = { 0 };
	int ret = buffer_status(&walk->folder);

	ret = ret ? ret : residency_read_charges(&own, walk->root, walk->folder.data);
	take_from_parent(parent, &own);
	if (!ret && own.charges.count && levels_left)
		ret = sysroot_list(walk->root, &children, "%s", walk->folder.data);
	vec_foreach(child, &children) {
		buffer_printf(&walk->folder, "/%s", child->name);
		ret = ret ? ret : visit(walk, levels_left - 1, &own);
		buffer_truncate(&walk->folder, length);
	}
	vec_foreach(charge, &own.charges) {
		const char *path = walk->folder.data + strlen(CGROUP_ROOT);

		ret = ret ? ret
			  : walk->take(walk->context, *path ? path : "/", charge->node,
				       add_saturating(charge->anonymous, charge->file));
	}
	vec_free(&children);
	residency_free(&own);
	return ret;
}

int cgroup_charges_walk(const struct sysroot *root, uint64_t depth, cgroup_charge_taker *take,
			void *context)
{
	struct charge_walk walk = { root, take, context };
	int ret;

	buffer_add_string(&walk.folder, CGROUP_ROOT);
	ret = visit(&walk, depth, &(struct residency){ 0 });
	buffer_free(&walk.folder);
	return ret;
}
