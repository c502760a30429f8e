/* One recording on its way into the plan, and the two ways in which its question is answered. */
#pragma once

#include "features/plan/plan_steps.h"

struct visit {
	struct plan_input *input;
	const struct plan_options *options;
	size_t measurement;
	struct hot_set *set, *stores; /* the second may be NULL */
	struct hot_question question;
	/* With a sizing, its curve is that of a fixed placement, and may be missing. */
	struct hot_answer answer;
	struct error refusal; /* unless it was answered */
	struct plan_detail detail;
	struct plan_dram dram;
	struct notes notes;
};

/*
 * Each sets the answer's verdict, and either the refusal or the answer's point and the detail's
 * curve, targets and drift. They return 0 or -ENOMEM.
 */
int plan_answer_from_sizing(struct visit *visit);
int plan_answer_from_samples(struct visit *visit);
