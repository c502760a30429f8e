#include "base/units.h"
#include "features/inspect/view_map.h"
#include "options/input.h"

static int run(struct cli *cli, int argc, char **argv)
{
	struct map_options options = { 0 };
	const struct option_group groups[] = {
		override_options(&options.overrides),
		iomem_option(&options),
		cli_output_options(cli),
		{ 0 },
	};
	VEC(uint64_t) addresses = { 0 };
	struct live_map live = { 0 };
	struct doc doc;
	char **words;
	int ret = cli_parse(cli, groups, OPERANDS_ANYWHERE, argc, argv, &words);

	for (; !ret && *words; words++) {
		ret = vec_append(&addresses, 0);
		if (!ret && parse_hex(*words, vec_last(&addresses)))
			ret = error_usage(
				&cli->err,
				"'%s' is not a physical address in hex, such as 0x140000000",
				*words);
	}
	ret = ret ? ret : live_map_read(cli, &live, &options);
	if (!ret) {
		view_map(doc_init(&doc, "Memory map", addresses.count ? "addresses" : "regions"),
			 &live.map, addresses.items, addresses.count,
			 cli->format == FORMAT_TEXT && !cli->verbose);
		memory_map_caveats(&live.map, &doc.notes);
		ret = cli_print(cli, &doc);
	}
	live_map_free(&live);
	vec_free(&addresses);
	vec_free(&options.overrides);
	return ret;
}

const struct command map_command = {
	.name = "map",
	.summary = "show this machine's memory, or what is at an address",
	.usage = "map [OPTIONS] [ADDRESS...]",
	.description =
		"Shows /proc/iomem as a tree, the capacity of each memory type, and each node's tier\n"
		"with the reason for it; or looks up physical addresses, which are in hex.",
	.examples = "sudo memtype map\n"
		    "memtype map --iomem iomem.txt 0x140000000\n"
		    "sudo memtype map --override node2=HBM --format json",
	.run = run,
};
