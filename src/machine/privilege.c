#include "machine/privilege.h"

#include <ctype.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/buffer.h"

#define CAPABILITY_BITS 64

static uint64_t mask_of(cap_t set, cap_flag_t flag)
{
	uint64_t mask = 0;

	for (cap_value_t capability = 0; set && capability < CAPABILITY_BITS; capability++) {
		cap_flag_value_t value;

		if (cap_get_flag(set, capability, flag, &value) == 0 && value == CAP_SET)
			mask |= PRIVILEGE(capability);
	}
	return mask;
}

static uint64_t held(cap_flag_t flag)
{
	cap_t set = cap_get_proc();
	uint64_t mask = mask_of(set, flag);

	cap_free(set);
	return mask;
}

bool privilege_has(cap_value_t capability)
{
	return held(CAP_EFFECTIVE) & PRIVILEGE(capability);
}

/* capset(2) acts on one thread, and libcap leaves it so unless libpsx is linked. */
static int set_capabilities(uint64_t effective, uint64_t permitted)
{
	cap_t set = cap_get_proc();
	int ret;

	if (!set)
		return -ENOMEM;
	permitted &= mask_of(set, CAP_PERMITTED);
	cap_clear(set);
	for (cap_value_t capability = 0; capability < CAPABILITY_BITS; capability++) {
		if (permitted & PRIVILEGE(capability))
			cap_set_flag(set, CAP_PERMITTED, 1, &capability, CAP_SET);
		if (permitted & effective & PRIVILEGE(capability))
			cap_set_flag(set, CAP_EFFECTIVE, 1, &capability, CAP_SET);
	}
	ret = cap_set_proc(set) ? errno_result() : 0;
	cap_free(set);
	return ret;
}

int privilege_keep(uint64_t in_effect, uint64_t in_reserve, struct error *err)
{
	int ret = set_capabilities(in_effect, in_effect | in_reserve);

	return ret ? error_system(err, -ret, "cannot give up capabilities") : 0;
}

int privilege_raise(cap_value_t capability)
{
	return set_capabilities(held(CAP_EFFECTIVE) | PRIVILEGE(capability), UINT64_MAX);
}

int privilege_disinherit(void)
{
	/*
	 * A command started by root regains all capabilities at exec, as it would without memtype.
	 */
	if (getuid() == 0)
		return 0;
	if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) && errno != EINVAL)
		return errno_result();
	return set_capabilities(0, 0);
}

static void add_names(struct buffer *out, uint64_t mask, bool shout)
{
	for (cap_value_t capability = 0; capability < CAPABILITY_BITS; capability++) {
		char *name = mask & PRIVILEGE(capability) ? cap_to_name(capability) : NULL;

		if (!name)
			continue;
		mask &= ~PRIVILEGE(capability);
		for (char *letter = name; shout && *letter; letter++)
			*letter = (char)toupper((unsigned char)*letter);
		buffer_printf(out, "%s%s", name, !mask ? "" : shout ? " and " : ",");
		cap_free(name);
	}
}

int privilege_explain(struct error *err, uint64_t needed, const char *what)
{
	uint64_t effective = held(CAP_EFFECTIVE), missing = needed & ~effective;
	struct buffer text = { 0 };
	char program[PATH_MAX];

	buffer_printf(&text, "%s needs ", what);
	add_names(&text, missing ? missing : needed, true);
	if (!missing) {
		buffer_add_string(
			&text,
			" outside any user namespace, and the leave of any security module or seccomp filter: run it on the host, or in a privileged container");
	} else if (geteuid() == 0) {
		buffer_add_string(
			&text,
			", which this root process was not given: add it to the container (--cap-add) or the service (CapabilityBoundingSet=)");
	} else {
		if (sysroot_read_link(&(struct sysroot){ 0 }, program, sizeof(program),
				      "/proc/self/exe"))
			string_copy(program, sizeof(program), "memtype");
		/* setcap replaces the file's set, so name again what it already grants. */
		buffer_add_string(&text, ": run it with sudo, or grant it with: sudo setcap ");
		add_names(&text, needed | (getauxval(AT_SECURE) ? effective : 0), false);
		buffer_printf(&text, "=ep %s", program);
	}
	error_format(err, false, "%s", text.failed ? what : text.data);
	buffer_free(&text);
	return -EACCES;
}

int privilege_paranoid_level(const struct sysroot *root)
{
	return (int)sysroot_read_number(root, 2, "/proc/sys/kernel/perf_event_paranoid");
}
