/*
 * A snapshot of what a report needs to know about a machine. It is read from /proc and /sys, and
 * travels in recordings. Unless a field says otherwise, unknown is "", 0, or -1 for an id.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/idlist.h"
#include "machine/override.h"
#include "machine/sysroot.h"

#define MACHINE_CPUS_MAX 16384
#define MACHINE_NODES_MAX 4096
#define MACHINE_DEVICES_MAX 4096

struct cpu_model {
	char vendor[16]; /* as CPUID has it: "GenuineIntel" */
	int family;
	int model;
	char name[96];
};

struct machine_cpu {
	int node;
	int socket;
	int die;  /* within the socket */
	int core; /* within the die */
};

struct machine_node {
	int id;
	int home; /* itself if it has CPUs, else the one nearest node that has */
	int tier; /* the kernel's memory tier: lower is faster */
	uint64_t total_bytes;
	uint64_t read_latency_ns; /* this and the next two are the firmware's word (HMAT) */
	uint64_t write_latency_ns;
	uint64_t read_bandwidth_mbs;
	uint64_t cache_bytes; /* of the memory-side cache */
	bool has_memory_side_cache;
	bool is_gpu; /* a GPU's driver says that this node is the GPU's memory */
	bool has_socket;
	int socket; /* of its CPUs, or of the nearest ones, which may be of several nodes */
};

static inline bool machine_node_has_cpus(const struct machine_node *node)
{
	return node->home == node->id;
}

/* Addresses of one node. Where those of two nodes overlap, the node cannot be told. */
struct node_range {
	uint64_t start;
	uint64_t end; /* inclusive */
	int node;
};

/* An NVDIMM namespace, a DAX device or a CXL region. */
struct machine_device {
	char name[32];
	char bus[8];   /* "nvdimm", "cxl" or "" */
	char mode[16]; /* of a namespace: "fsdax", "devdax", "raw" or "sector" */
	uint64_t start;
	uint64_t size;
	int node;
	int home;
};

struct machine_pmu {
	char name[64];
	uint32_t type;
};

struct machine {
	char hostname[72];
	char release[72];
	char arch[32];
	char boot_id[40];
	struct cpu_model cpu;
	bool is_virtual;
	uint32_t page_size;
	uint64_t total_bytes; /* MemTotal */
	int numa_balancing;   /* the sysctl; -1 if unknown */
	int demotion_enabled; /* likewise */
	struct buffer iomem;  /* its text; empty if unknown */
	int iomem_errno;      /* why machine_read() has no text; it is not saved */
	struct idlist online_cpus;
	VEC(struct machine_cpu) cpus; /* by CPU number */
	VEC(struct machine_node) nodes;
	VEC(struct node_range) node_ranges;
	VEC(struct machine_device) devices;
	VEC(struct machine_pmu) pmus;
	struct overrides overrides; /* those given when it was recorded */
};

void machine_init(struct machine *machine);
void machine_free(struct machine *machine);

/*
 * Initializes and fills @machine; the caller frees it even on failure. Whatever this user may not
 * read stays unknown, and the map's text is kept even if it is all zeros.
 */
int machine_read(struct machine *machine, const struct sysroot *root, struct error *err);

/* After machine_read(): fails with the remedy if /proc/iomem was missing, empty or unreadable. */
int machine_require_iomem(const struct machine *machine, const struct sysroot *root,
			  struct error *err);

/* Reads again the nodes and devices, which change with the map. */
int machine_read_memory(struct machine *machine, const struct sysroot *root);

void machine_encode(const struct machine *machine, struct buffer *json);
/* Initializes @machine like machine_read(). Returns 0, -ENOMEM or -EBADMSG. */
int machine_decode(struct machine *machine, const void *json, size_t size);

/* These return NULL, or -1, for what the snapshot does not have. */
const struct machine_node *machine_node(const struct machine *machine, int id);
const struct machine_device *machine_device(const struct machine *machine, const char *name);
const struct machine_pmu *machine_pmu_by_name(const struct machine *machine, const char *name);
const struct machine_pmu *machine_pmu_by_type(const struct machine *machine, uint32_t type);
int machine_cpu_node(const struct machine *machine, uint32_t cpu);
int machine_cpu_socket(const struct machine *machine, uint32_t cpu);
/* The one socket that has all the CPUs of @node. */
int machine_socket_of_cpus(const struct machine *machine, int node);
/* The socket of the first CPU that the memory of the node @id is local to. */
int machine_socket_near(const struct machine *machine, int id);

/* The entry for @cpu, made if need be; NULL if out of memory. @cpu is below MACHINE_CPUS_MAX. */
struct machine_cpu *machine_add_cpu(struct machine *machine, uint32_t cpu);
/* Blocks come in rising order for each node. */
int machine_add_block(struct machine *machine, int node, uint64_t start, uint64_t size);

bool machine_kernel_at_least(const struct machine *machine, long major, long minor);
