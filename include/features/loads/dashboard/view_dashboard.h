/* The figures of a dashboard. They are for HTML alone: no other format shows any of them. */
#pragma once

#include "features/loads/dashboard/dashboard.h"
#include "output/doc.h"

/* A few sentences on the recording's first measurement. */
void view_dashboard_summary(struct doc_node *parent, const struct dashboard *dashboard);
/* Installed, resident and accessed by type. */
void view_dashboard_types(struct doc_node *parent, const struct dashboard *dashboard,
			  size_t measurement);
/* Shares over time, the heat map, and the top processes and mappings. */
void view_dashboard_activity(struct doc_node *parent, const struct dashboard *dashboard,
			     size_t measurement);
/* Kernel memory over time, if the recording has the kernel's counters. */
void view_dashboard_kernel(struct doc_node *parent, const struct dashboard *dashboard);
