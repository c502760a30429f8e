#include "recording/reader.h"

#include "machine/record_advice.h"

#include <fcntl.h>
#include <unistd.h>

/* All that describes a recording comes first; this only bounds a file with no samples in it. */
#define HEAD_SIZE_MAX (4 * MIB)
#define HEAD_PAYLOADS_MAX 16

/* Reads up to the first sample or counter reading, keeping the records for replay(). */
static int read_head(struct recording *recording, struct error *err)
{
	const struct record *record;
	int ret = 0;

	while (recording->head.size < HEAD_SIZE_MAX &&
	       recording->payloads.whole.count < HEAD_PAYLOADS_MAX &&
	       (ret = reader_next(recording, &record, err)) > 0) {
		if (record->type == RECORD_FINISHED_ROUND)
			continue;
		buffer_add(&recording->head, record, record->size);
		if (record->type == PERF_RECORD_SAMPLE || record->type == RECORD_STAT)
			break;
	}
	return ret < 0 ? ret : buffer_status(&recording->head);
}

static int describe_perf_file(struct recording *recording)
{
	struct session *session = &recording->session;

	features_read_event_names(&recording->features, &recording->events);
	features_read_command(&recording->features, session->target_text,
			      sizeof(session->target_text));
	session->wall_time = recording->modified;
	if (!recording->is_ours && features_read_machine(&recording->features, &recording->machine))
		return -ENOMEM;
	return measurements_infer(&recording->measurements, &recording->events,
				  &recording->machine);
}

int reader_name_failure(const struct recording *recording, int result, struct error *err)
{
	if (result != -ENOMEM && !err->message[0])
		return error_system(err, -result, "cannot read %s", recording->name);
	error_prefix(err, "%s", recording->name);
	return result;
}

int recording_open_fd(struct recording *recording, int fd, const char *name,
		      const struct recording_options *options, struct error *err)
{
	int ret;

	*recording = (struct recording){ .name = name, .session.recorder_pid = -1 };
	machine_init(&recording->machine);
	if (options)
		recording->options = *options;
	if (fd < 0)
		return error_system(err, errno, "cannot open %s", name);
	*err = (struct error){ 0 };
	ret = reader_open_container(recording, fd, err);
	ret = ret ? ret : read_head(recording, err);
	recording->is_open = true;
	if (!ret && !recording->events.count)
		ret = error_set(err, EBADMSG,
				"it ends before it describes any event: record it again");
	if (!ret && !recording->session.version[0])
		ret = describe_perf_file(recording);
	return ret ? reader_name_failure(recording, ret, err)
		   : reader_add_first_map(recording, err);
}

int recording_open(struct recording *recording, const char *path,
		   const struct recording_options *options, struct error *err)
{
	if (string_equal(path, "-"))
		return recording_open_fd(recording, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
					 "standard input", options, err);
	return recording_open_fd(recording, open(path, O_RDONLY | O_CLOEXEC), path, options, err);
}

void recording_close(struct recording *recording)
{
	vec_foreach(stream, &recording->streams) {
		stream_free(*stream);
		free(*stream);
	}
	vec_free(&recording->streams);
	vec_foreach(timed, &recording->maps) {
		memory_map_free(&(*timed)->map);
		free(*timed);
	}
	vec_free(&recording->maps);
	memory_types_free(&recording->types);
	events_free(&recording->events);
	vec_free(&recording->measurements);
	features_free(&recording->features);
	machine_free(&recording->machine);
	losses_free(&recording->losses);
	notes_free(&recording->notes);
	buffer_free(&recording->head);
	payload_assembler_free(&recording->payloads);
}

bool recording_has_physical_addresses(const struct recording *recording)
{
	vec_foreach(event, &recording->events)
		if ((*event)->measurement != NO_MEASUREMENT &&
		    event_has_physical_addresses(*event, &recording->machine))
			return true;
	return false;
}

int recording_require_addresses(const struct recording *recording, struct error *err)
{
	if (recording_has_physical_addresses(recording))
		return 0;
	if (recording->has_arm_spe)
		return error_set(
			err, ENOTSUP,
			"%s holds Arm SPE data, which memtype does not decode yet. First touches can be recorded with: sudo memtype record --source faults -- COMMAND",
			recording->name);
	if (features_have(&recording->features, FEATURE_STAT))
		return error_set(
			err, ENODATA,
			"%s holds counts, and no samples with physical addresses. Read it with: memtype stat report",
			recording->name);
	return error_set(err, ENODATA, "%s has no samples with physical addresses. %s",
			 recording->name, record_advice_for_addresses(&recording->machine));
}

int recording_require_map(const struct recording *recording, struct error *err)
{
	if (recording->map_origin != MAP_NONE)
		return 0;
	return error_set(
		err, ENODATA,
		"%s carries no memory map, and this machine's cannot be used: it is another machine's file, or you are not root. On %s run 'sudo cat /proc/iomem > iomem.txt', then add --iomem iomem.txt",
		recording->name,
		recording->machine.hostname[0] ? recording->machine.hostname
					       : "the recorded machine");
}

uint64_t recording_start(const struct recording *recording)
{
	return recording->session.start ? recording->session.start : recording->first_sample_time;
}

uint64_t recording_end(const struct recording *recording)
{
	uint64_t end =
		recording->session.end ? recording->session.end : recording->last_sample_time;

	return MAX_OF(end, recording_start(recording));
}

void recording_caveats(const struct recording *recording, struct notes *notes)
{
	if (recording->damage)
		notes_add(notes, NOTE_WARNING, "recording_incomplete",
			  "The recording is incomplete: %s. All that is intact is reported.",
			  recording->damage);
	losses_caveats(&recording->losses, recording->samples, notes);
	if (recording->has_arm_spe)
		notes_add(notes, NOTE_WARNING, "arm_spe_ignored",
			  "The recording holds Arm SPE data, which memtype does not decode yet.");
	notes_add_all(notes, &recording->notes);
	if (recording->map_origin == MAP_LIVE)
		notes_add(
			notes, NOTE_INFO, "map_from_live_machine",
			"The file has no memory map. It was recorded on this machine, so the live /proc/iomem is used.");
	if (recording->map_origin == MAP_GIVEN && recording->is_ours)
		notes_add(notes, NOTE_INFO, "map_given",
			  "The memory map is from %s, not the recording's own.",
			  recording->options.iomem_path);
	if (recording->maps.count > 1)
		notes_add(
			notes, NOTE_INFO, "map_changed",
			"The memory map changed during the recording. Each sample is binned by the map of its time.");
	if (recording->map_origin != MAP_NONE)
		memory_map_caveats(recording_map(recording, UINT64_MAX), notes);
}
