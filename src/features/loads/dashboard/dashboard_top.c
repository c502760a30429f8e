/* The processes and mappings of the dashboard that have the most weight. */
#include "features/loads/dashboard/dashboard.h"

#include "base/units.h"

int dashboard_user_add(struct hash *weights, const struct dashboard_user *user, unsigned int slot)
{
	size_t known = weights->count;
	struct dashboard_user *entry = hash_insert(weights, user);

	if (!entry)
		return -ENOMEM;
	entry->process =
		weights->count > known || entry->process == user->process ? user->process : NULL;
	entry->mapping = user->mapping;
	entry->weights[slot] += user->weight;
	entry->weight += user->weight;
	return 0;
}

/* Ties are broken by name or mapping number, so that one file always gives the same page. */
static bool ranks_before(const struct dashboard_user *a, const struct dashboard_user *b)
{
	if (a->weight != b->weight)
		return a->weight > b->weight;
	return a->mapping ? a->mapping->index < b->mapping->index
			  : strcmp(a->process, b->process) < 0;
}

static void add_to_rest(struct dashboard_top *top, const struct dashboard_user *user)
{
	for (size_t slot = 0; slot < DASHBOARD_SLOTS; slot++)
		top->rest.weights[slot] += user->weights[slot];
	top->rest.weight += user->weight;
	top->rest_count++;
}

static void rank(struct dashboard_top *top, struct dashboard_user user)
{
	for (size_t i = 0; i < top->count; i++) {
		struct dashboard_user holder = top->users[i];

		if (ranks_before(&user, &holder)) {
			top->users[i] = user;
			user = holder;
		}
	}
	if (top->count < DASHBOARD_TOP)
		top->users[top->count++] = user;
	else
		add_to_rest(top, &user);
}

static const char *name_user(const struct dashboard_user *user, struct names *names)
{
	const struct mapping *mapping = user->mapping;
	const char *process = user->process ? user->process : "several processes";

	if (!mapping)
		return names_add(names, process);
	if (mapping->kind == MAPPING_ANONYMOUS)
		return names_format(names, "%s %s of %s", mapping->name,
				    format_size(mapping->bytes).text, process);
	if (mapping->kind == MAPPING_HEAP || mapping->kind == MAPPING_STACK)
		return names_format(names, "%s of %s", mapping->name, process);
	return names_add(names, mapping->name);
}

int dashboard_top_finish(struct dashboard_top *top, const struct hash *weights, struct names *names)
{
	hash_foreach(const struct dashboard_user, user, weights)
		rank(top, *user);
	for (size_t i = 0; i < top->count; i++) {
		top->users[i].name = name_user(&top->users[i], names);
		if (!top->users[i].name)
			return -ENOMEM;
	}
	return 0;
}
