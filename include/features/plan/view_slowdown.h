/* A slowdown and its range, for programs. */
#pragma once

#include "features/plan/curve/curve.h"
#include "output/doc.h"

/* Returns the section that it adds. */
struct doc_node *view_slowdown(struct doc_node *parent, const char *key, struct slowdown slowdown);
