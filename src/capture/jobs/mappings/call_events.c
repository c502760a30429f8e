#include "capture/jobs/mappings/call_events.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

/*
 * How long the holder keeps its copies of the events: until the recorder has closed its own, and
 * the next recording of a series has opened new ones.
 */
#define HOLD_NS (250 * NS_PER_MS)
#define SHORT_RECORDING (10 * NS_PER_SEC)

#define PLACES_MAX 50000 /* threads times CPUs: each takes a descriptor for every tracepoint */

/* Without a link register, CALL_LINK repeats CALL_INSTRUCTION. On other CPUs all are 0. */
#if defined(__x86_64__)
#include <asm/perf_regs.h>
static const unsigned int registers[CALL_REGISTERS] = {
	PERF_REG_X86_DI, PERF_REG_X86_SI, PERF_REG_X86_DX, PERF_REG_X86_R10, PERF_REG_X86_AX,
	PERF_REG_X86_IP, PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_IP,
};
#elif defined(__aarch64__)
#include <asm/perf_regs.h>
static const unsigned int registers[CALL_REGISTERS] = {
	PERF_REG_ARM64_X0, PERF_REG_ARM64_X1,  PERF_REG_ARM64_X2,
	PERF_REG_ARM64_X3, PERF_REG_ARM64_X0,  PERF_REG_ARM64_PC,
	PERF_REG_ARM64_SP, PERF_REG_ARM64_X29, PERF_REG_ARM64_LR,
};
#else
static const unsigned int registers[CALL_REGISTERS];
#endif

int call_events_add(struct call_events *calls, struct recorder *recorder, const char *system,
		    const char *const *names)
{
	*calls = (struct call_events){ recorder, recorder->events.count };
	if (!registers[CALL_STACK] || recorder->options->no_remaps ||
	    !recorder->measurements.count ||
	    recorder->target.threads.count * recorder->target.cpus.count > PLACES_MAX)
		return 0;
	for (; *names; names++) {
		int ret = event_list_add_tracepoint(&recorder->events, &recorder->host, system,
						    *names, &(struct error){ 0 });
		struct capture_event *event;

		if (ret) {
			event_list_truncate(&recorder->events, calls->first);
			calls->count = 0;
			return ret == -ENOMEM ? ret : 0;
		}
		event = call_event(calls, calls->count++);
		event->is_private = event->is_optional = event->follows_data_mappings = true;
		event->attr.sample_period = 1;
		event->attr.sample_type = PERF_SAMPLE_REGS_USER;
		for (size_t i = 0; i < CALL_REGISTERS; i++)
			event->attr.sample_regs_user |= UINT64_C(1) << registers[i];
	}
	return 0;
}

bool call_events_start(struct call_events *calls)
{
	for (size_t i = 0; i < calls->count; i++)
		if (!call_event(calls, i)->descriptors.count)
			calls->count = 0;
	return calls->count;
}

bool call_events_have(const struct call_events *calls, const struct sample *sample, size_t *index)
{
	*index = sample->event->index - calls->first;
	return *index < calls->count && sample->user_regs.size > sizeof(uint64_t);
}

uint64_t call_register(const struct sample *sample, enum call_register which)
{
	return which == CALL_LINK && registers[which] == registers[CALL_INSTRUCTION]
		       ? 0
		       : sample_user_register(sample, registers[which]);
}

void call_record_add(const struct call_events *calls, const struct sample *sample,
		     struct mmap_record map, struct buffer *out)
{
	map.pid = sample_pid(sample);
	map.tid = sample_tid(sample);
	mmap_record_add(out, &map,
			(struct stamp){ sample_time(sample), sample_cpu(sample),
					recorder_tracking_id(calls->recorder) });
}

/*
 * A grandchild, so that nobody of ours has to wait for it. Only system calls are safe here. It
 * keeps no other descriptor, or whoever reads our output through a pipe would wait for it too.
 */
static _Noreturn void hold(const struct capture_event *events, size_t count)
{
	int held = 0;

	for (size_t i = 0; i < count; i++)
		if (events[i].descriptors.count &&
		    dup2(events[i].descriptors.items[0].fd, held) == held)
			held++;
	if (syscall(SYS_close_range, held, UINT_MAX, 0) == 0 && chdir("/") == 0 &&
	    prctl(PR_SET_NAME, "memtype-closing") == 0 && fork() == 0)
		nanosleep(&(struct timespec){ .tv_nsec = HOLD_NS }, NULL);
	_exit(0);
}

void call_events_release(const struct call_events *calls)
{
	const struct recorder *recorder = calls->recorder;
	pid_t child;

	if (!calls->count || (!record_options_switch(recorder->options) &&
			      monotonic_ns() - recorder->target.started >= SHORT_RECORDING))
		return;
	child = fork();
	if (child == 0)
		hold(call_event(calls, 0), calls->count);
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
}
