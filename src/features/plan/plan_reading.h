/* The steps from a request to a plan, which the command shares with plan_request_answer(). */
#pragma once

#include "features/loads/dashboard/dashboard.h"
#include "features/plan/plan.h"
#include "features/plan/plan_request.h"

/* Checks the options against each other, and sets those of @options that a request has. */
int plan_settle(struct plan_options *options, const struct plan_request *request,
		struct error *err);

/* Adds one recording. Unless it is NULL, *@peak_dashboard follows the peak window. */
int plan_read(struct cli *cli, struct recording *recording, struct plan *plan,
	      struct dashboard **peak_dashboard);
/* The same for all that the request names. */
int plan_read_inputs(struct cli *cli, const struct plan_request *request, struct plan *plan,
		     struct dashboard **peak_dashboard);
