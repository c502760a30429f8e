#include "options/input.h"

#include <unistd.h>

#include "base/text.h"
#include "machine/privilege.h"

struct option_group iomem_option(struct map_options *options)
{
	static const struct option_spec specs[] = {
		{ 0, "iomem", "FILE", "take the memory map from a saved /proc/iomem", option_string,
		  offsetof(struct map_options, iomem) },
		{ 0 },
	};

	return (struct option_group){ NULL, specs, options };
}

static int add_rule(void *member, const char *argument, struct error *err)
{
	return overrides_add_rule(member, argument, err);
}

static int add_loaded(void *overrides, struct buffer *text, struct error *err)
{
	return overrides_add_text(overrides, text->data, err);
}

static int add_rules(void *member, const char *argument, struct error *err)
{
	return text_parse_file(argument, MIB, add_loaded, member, err);
}

struct option_group override_options(struct overrides *overrides)
{
	static const struct option_spec specs[] = {
		{ 0, "override", "RULE",
		  "name memory: nodeN[-M]=TYPE[:TIER] or START-END=TYPE[:TIER]", add_rule, 0 },
		{ 0, "overrides", "FILE", "the same, one rule a line", add_rules, 0 },
		{ 0 },
	};

	return (struct option_group){ "Memory map", specs, overrides };
}

struct option_group input_option(const char **path)
{
	static const struct option_spec specs[] = {
		{ 'i', "input", "FILE", "the recording (memtype.data, else perf.data; - for stdin)",
		  option_string, 0 },
		{ 0 },
	};

	return (struct option_group){ "Input", specs, (void *)path };
}

int input_open(struct cli *cli, struct recording *recording, const char *path,
	       const struct map_options *options)
{
	struct recording_options reading = { .live = &cli->root };
	const char *name = path;
	int ret;

	if (options) {
		reading.iomem_path = options->iomem;
		reading.overrides = &options->overrides;
	}
	if (!name)
		name = access(DEFAULT_RECORDING, F_OK) && !access("perf.data", F_OK)
			       ? "perf.data"
			       : DEFAULT_RECORDING;
	ret = recording_open(recording, name, &reading, &cli->err);
	if (ret == -ENOENT && !path && !recording->streams.count)
		return error_set(
			&cli->err, ENOENT,
			"there is no memtype.data or perf.data here: make one with 'sudo memtype record', or name one with -i");
	if (ret == -EACCES && !recording->streams.count)
		return error_set(
			&cli->err, EACCES,
			"cannot open %s: recordings hold addresses, so only their owner may read them; use sudo, or take it over with: sudo chown \"$USER\" %s",
			name, name);
	return ret;
}

int input_replay(struct cli *cli, struct model *model)
{
	return model_replay(model, cli->progress, &cli->err);
}

int input_exit_code(const struct recording *recording)
{
	return recording->damage ? EXIT_DAMAGED : EXIT_DONE;
}

int live_map_read(struct cli *cli, struct live_map *live, const struct map_options *options)
{
	struct buffer *text = &live->machine.iomem;
	int ret;

	*live = (struct live_map){ 0 };
	machine_init(&live->machine);
	ret = options->iomem ? text_load(text, options->iomem, IOMEM_TEXT_MAX, &cli->err)
			     : machine_read(&live->machine, &cli->root, &cli->err);
	if (!ret && !options->iomem)
		ret = machine_require_iomem(&live->machine, &cli->root, &cli->err);
	if (ret)
		return ret;
	buffer_add_char(text, '\n'); /* so that an empty map is parsed, and refused */
	if (text->failed)
		return -ENOMEM;
	ret = memory_map_build(&live->map, &live->types, &live->machine, &options->overrides,
			       &cli->err);
	if (ret == -EPERM && !options->iomem && !cli->root.path)
		return privilege_explain(&cli->err, PRIVILEGE(CAP_SYS_ADMIN),
					 "/proc/iomem shows only zeros; seeing its addresses");
	if (ret)
		error_prefix(&cli->err, "%s", options->iomem ? options->iomem : "/proc/iomem");
	return ret;
}

void live_map_free(struct live_map *live)
{
	memory_map_free(&live->map);
	memory_types_free(&live->types);
	machine_free(&live->machine);
}
