/* What a plan collects from one recording, and the steps that turn that into its figures. */
#pragma once

#include "features/plan/plan.h"
#include "model/model.h"

/* The circumstances of a sample. Its number is the tag of the page. */
struct plan_site {
	struct plan_site_key {
		uint64_t space : 32, mapping : 32;
		uint64_t type : 32, role : 3;
		uint64_t socket : 8;	 /* of the CPU */
		uint64_t region : 20;	 /* of the page's offset */
		uint64_t is_address : 1; /* that offset is an address in the process */
	} key;
	uint32_t tag;
	uint32_t pid;
	const char *process;
};

/* Something that was mapped executable: a file by its name, or memory by process and address. */
struct plan_code {
	uint64_t name; /* its address in the pool of the processes, or 0 */
	uint64_t pid, start;
};

/* The samples of one measurement. */
struct plan_pages {
	struct hot_set set;
	double weight, unnamed_weight;
	uint64_t in_kernel; /* samples */
	uint64_t by_frame;  /* samples of user code that had no virtual address */
};

struct plan_input {
	struct model *model;
	struct recording *recording;
	struct error *err;
	VEC(struct plan_pages) pages; /* for each measurement */
	struct sizing_evidence *evidence;
	struct hash sites;
	struct plan_site *last_site; /* of the last sample, which the next mostly shares */
	struct hash code;	     /* of plan_code */
};

/*
 * Joins the model before its replay. Fails if the recording has nothing to make a curve from. The
 * caller calls plan_input_free() even then. @input must not move.
 */
int plan_input_begin(struct plan_input *input, struct model *model, struct error *err);
void plan_input_free(struct plan_input *input);

/* The rest is for plan_add(). */

enum memory_role plan_role_of(const struct memory_class *class);
enum memory_role plan_resident_role(const struct recording *recording,
				    const struct residency_range *range);

/* 1 if that was mapped executable, 0 if not, or -ENOMEM. */
int plan_is_code(struct plan_input *input, int64_t pid, uint64_t start, const char *name);
/* An array that the caller frees, or NULL. */
struct plan_site *plan_sites_by_tag(const struct plan_input *input);
/* The snapshot whose mappings are placed, or NULL. */
const struct residency *plan_snapshot(const struct plan_input *input);

static inline double plan_page_weight(const struct hot_page *page)
{
	double weight = 0;

	for (size_t i = 0; i < HOT_BLOCKS; i++)
		weight += hot_weight_real(page->weights[i]);
	return weight;
}

static inline double plan_target_share(size_t index)
{
	static const double shares[PLAN_TARGETS] = { 0.5, 0.8, 0.9, 0.95, 0.99 };

	return shares[index];
}

/* Sets what the detail says of the samples, and of the drift of a placement of @bytes. */
void plan_describe_samples(struct plan_detail *detail, const struct hot_curve *curve,
			   uint64_t bytes);

struct placement_goal {
	uint64_t bytes, granule;
	bool includes_code, granule_is_given;
};

/* Fills the empty @placement. It needs the tags of @set, so it comes before the rows are joined. */
int plan_place(struct placement *placement, struct plan_input *input, const struct hot_set *set,
	       struct placement_goal goal);

static inline uint8_t plan_socket_number(int socket)
{
	return socket >= 0 && socket < PLAN_SOCKETS ? (uint8_t)socket : PLAN_UNKNOWN_SOCKET;
}

/* Where the hot set is, and who uses it. */
struct plan_placement {
	VEC(struct plan_row) rows;
	uint64_t hot_bytes;
	uint64_t unsampled_bytes; /* of those: --fast may ask for more than the samples reach */
	double hot_by_socket[PLAN_SOCKETS + 1];
};

/*
 * Joins samples and residency into rows, whose names go to @detail. The tags of both sets are used
 * up. @stores may be NULL. The caller frees the rows even on failure.
 */
int plan_join_placement(struct plan_placement *placement, struct plan_input *input,
			struct hot_set *set, const struct hot_answer *answer,
			struct hot_set *stores, struct plan_detail *detail);

int plan_list_moves(struct plan_detail *detail, const struct plan_placement *placement,
		    const struct recording *recording, size_t moves_max);

int plan_size_dram(struct plan_dram *dram, const struct plan_input *input,
		   const struct plan_placement *placement, double headroom, struct notes *notes);
/* Makes @kept enough for either window. */
void plan_merge_dram(struct plan_dram *kept, const struct plan_dram *other);

/* The DRAM to install for @contents beside a tier of @slow bytes; and the reverse. */
double dram_to_install(struct dram_overhead overhead, double contents, double slow);
double dram_room(struct dram_overhead overhead, double installed, double slow);
/* All items but struct pages and headroom. */
double dram_contents(const struct plan_dram *dram);

void plan_run_model(struct plan_model *model, const struct what_if *what_if,
		    const struct recording *recording, const struct plan_detail *detail,
		    const struct hot_answer *answer, const struct plan_dram *dram);
/* Keeps the worse of each figure. @dram is that of both windows. */
void plan_merge_models(struct plan_model *model, const struct plan_model *other,
		       const struct plan_dram *dram, size_t candidates);

/* Adds what qualifies the figures of one window, and notes in @plan how much went unseen. */
void plan_caveats(struct plan *plan, const struct plan_input *input,
		  const struct plan_detail *detail, struct notes *notes);
void plan_note_fast_exceeds(struct notes *notes);
/* Adds what qualifies the candidates of the what-if, after the last window. */
void plan_model_caveats(struct plan *plan);
/* Says why there is no answer, and how to get one. */
void plan_explain_refusal(const struct hot_set *set, const struct hot_question *question,
			  const struct hot_answer *answer, struct error *err);
