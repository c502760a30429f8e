/* What can be measured here. */
#pragma once

#include "capture/survey.h"
#include "output/doc.h"

void view_check(struct doc_node *root, const struct survey *survey);
