/* Finds the memory maps that a recording's addresses are resolved with. */
#include "recording/reader.h"

#include "base/text.h"
#include "machine/proc/process.h"

static int add_map(struct recording *recording, const struct machine *machine, uint64_t since,
		   struct error *err)
{
	struct timed_map *timed;
	int ret;

	if (recording->maps.count == RECORDING_MAPS_MAX ||
	    recording->segments > RECORDING_SEGMENTS_MAX)
		return error_set(
			err, E2BIG,
			"its memory map changes more than %d times or has more than %d parts in all, which is the limit",
			RECORDING_MAPS_MAX, RECORDING_SEGMENTS_MAX);
	timed = malloc(sizeof(*timed));
	if (!timed)
		return -ENOMEM;
	timed->since = since;
	ret = memory_map_build(&timed->map, &recording->types, machine,
			       recording->options.overrides, err);
	/* An override's node had memory in the first map, and may be unplugged since. */
	if (ret == -ENOENT && recording->maps.count) {
		*err = (struct error){ 0 };
		ret = 0;
	}
	recording->segments += timed->map.segments.count;
	ret = ret ? ret : vec_append(&recording->maps, timed);
	if (ret) {
		memory_map_free(&timed->map);
		free(timed);
	}
	return ret;
}

static int use_given_map(void *state, struct buffer *text, struct error *err)
{
	struct recording *recording = state;
	struct buffer *iomem = &recording->machine.iomem;

	buffer_truncate(iomem, 0);
	buffer_printf(iomem, "%s\n", buffer_string(text)); /* so that an empty file is refused */
	recording->map_origin = MAP_GIVEN;
	return iomem->failed ? -ENOMEM : add_map(recording, &recording->machine, 0, err);
}

/* Names such as "localhost" are shared, so all else that perf states must agree too. */
static bool is_same_machine(const struct machine *recorded, const struct machine *live)
{
	return recorded->hostname[0] && string_equal(recorded->hostname, live->hostname) &&
	       string_equal(recorded->release, live->release) &&
	       recorded->total_bytes == live->total_bytes &&
	       (!recorded->cpu.vendor[0] || (string_equal(recorded->cpu.vendor, live->cpu.vendor) &&
					     recorded->cpu.model == live->cpu.model));
}

static int note_reboot(struct recording *recording)
{
	struct system_stat system;
	int ret = system_stat_read(&system, recording->options.live, NULL);

	if (recording->modified && recording->modified < system.boot_time)
		notes_add(
			&recording->notes, NOTE_WARNING, "machine_restarted",
			"The machine has been restarted since this was recorded, and its memory map may have changed. Give the old one with --iomem.");
	return ret;
}

static int borrow_live_map(struct recording *recording, struct error *err)
{
	struct machine *machine = &recording->machine, live;
	struct error ignored = { 0 };
	int ret = machine_read(&live, recording->options.live, err);

	if (!ret && live.iomem.size && is_same_machine(machine, &live)) {
		ret = add_map(recording, &live, 0, &ignored);
		if (!ret) {
			recording->map_origin = MAP_LIVE;
			machine_free(machine);
			*machine = live;
			return note_reboot(recording);
		}
		if (ret == -EPERM) /* all zeros: recording_require_map() has the remedy */
			ret = 0;
		else
			*err = ignored;
	}
	machine_free(&live);
	return ret;
}

int reader_add_first_map(struct recording *recording, struct error *err)
{
	int ret = 0;

	if (recording->maps.count)
		return 0;
	if (recording->options.iomem_path)
		return text_parse_file(recording->options.iomem_path, IOMEM_TEXT_MAX, use_given_map,
				       recording, err);
	if (recording->machine.iomem.size)
		recording->map_origin = MAP_RECORDED;
	else if (recording->options.live && !recording->is_ours)
		ret = borrow_live_map(recording, err);
	if (ret || recording->maps.count)
		return ret;
	ret = add_map(recording, &recording->machine, 0, err);
	if (ret)
		error_prefix(err, "the memory map in %s", recording->name);
	return ret;
}

int reader_add_later_map(struct recording *recording, const struct whole_payload *payload,
			 struct error *err)
{
	struct machine machine;
	int ret = reader_add_first_map(recording, err);

	if (ret || recording->map_origin != MAP_RECORDED)
		return ret;
	ret = machine_decode(&machine, payload->data.data, payload->data.size);
	ret = ret ? ret : add_map(recording, &machine, payload->time, err);
	machine_free(&machine);
	if (ret == -EBADMSG)
		*err = (struct error){ 0 };
	return ret;
}
