/* A memory map: its tree, the capacity of each type, and what is at given addresses. */
#pragma once

#include "machine/map/memory_map.h"
#include "output/doc.h"

/*
 * People see the addresses if there are any, and else the tree and the capacities.
 * With @is_brief, a long tree is cut down to its large ranges of memory.
 */
void view_map(struct doc_node *root, const struct memory_map *map, const uint64_t *addresses,
	      size_t count, bool is_brief);

/* The table "types" alone. People see it if @title is not NULL. */
void view_capacities(struct doc_node *parent, const struct memory_map *map, const char *title);

/* Adds "nodes": each node that has memory, with its tier and the reason for it. */
void view_nodes(struct doc_node *parent, const struct memory_map *map);
