#include "gpu/ldpc/plan.h"

#include <sys/param.h>

enum {
	WARP = 32,
	SCHEDULERS = 4,
	REGISTERS_PER_LANE = 512, /* of one scheduler, for all its warps */
	MAX_REGISTERS = 255,
	REGISTER_STEP = 8,
	BOOKKEEPING_REGISTERS = 18,
	SHARED_BYTES_RESERVED = 1024, /* by the driver, for each block */
	MAX_INTERLEAVED_THREADS = 256,
	MAX_EDGES_COPIED = 320,
	/* How many edges ahead a load may be issued. Each costs a register or two meanwhile. */
	COLUMN_WINDOW = 24,
	CROWDED_COLUMN_WINDOW = 12,
	SHARED_QUAD_WINDOW = 14,
	GLOBAL_QUAD_WINDOW = 22,
	NOT_YET = LDPC_MAX_ROWS,
	NO_EDGE = -1,
};

/* Enough to fill the warps. With early stop, fewer: a block lasts as long as its slowest word. */
static unsigned choose_pairs(unsigned z, bool early_stop)
{
	unsigned wanted_percent = early_stop ? 75 : 90;
	for (unsigned pairs = 1; pairs * z <= MAX_INTERLEAVED_THREADS; pairs++)
		if (100 * pairs * z >= wanted_percent * WARP * howmany(pairs * z, WARP))
			return pairs;
	return 1;
}

/*
 * Any thread may take any check of a row. This picks the rotation that hands the most columns to
 * the thread that last had them, preferring the latest, as that may also save a barrier.
 */
static unsigned choose_rotation(const struct ldpc_plan *plan, unsigned row, const int last_use[])
{
	const struct ldpc_graph *graph = plan->graph;
	unsigned scores[LDPC_MAX_Z] = { 0 };
	unsigned best = 0;

	for (unsigned e = graph->row_start[row]; e < graph->row_start[row + 1]; e++) {
		int last = last_use[graph->edges[e].column];
		if (last == NO_EDGE)
			continue;
		unsigned wanted = plan->edges[last].shift / plan->pairs;
		unsigned rotation = (wanted + graph->z - graph->edges[e].shift) % graph->z;
		scores[rotation] += LDPC_MAX_EDGES + last;
		if (scores[rotation] > scores[best])
			best = rotation;
	}
	return best;
}

static void plan_edge(struct ldpc_plan *plan, unsigned e, unsigned rotation, int last)
{
	const struct ldpc_graph *graph = plan->graph;
	struct ldpc_plan_edge *edge = &plan->edges[e];

	edge->column = graph->edges[e].column;
	edge->shift = (graph->edges[e].shift + rotation) % graph->z * plan->pairs;
	edge->is_leaf = edge->column >= ldpc_data_columns(graph) &&
			ldpc_column_degree(graph, edge->column) == 1;
	edge->slot = edge->is_leaf ? plan->leaves++ : plan->messages++;
	edge->loads = last == NO_EDGE || plan->edges[last].shift != edge->shift;
	edge->stores = !edge->is_leaf;
	if (!edge->loads)
		plan->edges[last].stores = false;
}

static void plan_edges(struct ldpc_plan *plan)
{
	const struct ldpc_graph *graph = plan->graph;
	int last_use[LDPC_MAX_COLUMNS];
	for (unsigned column = 0; column < LDPC_MAX_COLUMNS; column++)
		last_use[column] = NO_EDGE;

	for (unsigned row = 0; row < graph->rows; row++) {
		unsigned rotation = choose_rotation(plan, row, last_use);
		for (unsigned e = graph->row_start[row]; e < graph->row_start[row + 1]; e++) {
			plan_edge(plan, e, rotation, last_use[graph->edges[e].column]);
			last_use[graph->edges[e].column] = (int)e;
		}
	}
}

/* The earliest row from which all up to the end of `row` is at most `window` edges. */
static unsigned reach_back(const struct ldpc_graph *graph, unsigned row, unsigned window)
{
	unsigned end = graph->row_start[row + 1];
	while (row > 0 && end - graph->row_start[row - 1] <= window)
		row--;
	return row;
}

/* Puts a barrier before `row`, after which every column that has been stored may be loaded. */
static void add_barrier(struct ldpc_plan *plan, unsigned row, unsigned ready[])
{
	plan->barrier_before[row] = true;
	for (unsigned column = 0; column < plan->graph->columns; column++)
		ready[column] = MIN(ready[column], row);
}

/* Barriers come as late as they can, and loads a little early, to overlap with the arithmetic. */
static void plan_loads(struct ldpc_plan *plan)
{
	const uint16_t *row_start = plan->graph->row_start;
	unsigned window = plan->scratch_bytes ? CROWDED_COLUMN_WINDOW : COLUMN_WINDOW;
	unsigned ready[LDPC_MAX_COLUMNS] = { 0 }; /* the first row that may load the column */

	for (unsigned row = 0; row < plan->graph->rows; row++) {
		unsigned earliest = reach_back(plan->graph, row, window);

		for (unsigned e = row_start[row]; e < row_start[row + 1]; e++) {
			struct ldpc_plan_edge *edge = &plan->edges[e];
			if (edge->loads && ready[edge->column] == NOT_YET)
				add_barrier(plan, row, ready);
			edge->fetch_row = MAX(ready[edge->column], earliest);
		}
		for (unsigned e = row_start[row]; e < row_start[row + 1]; e++)
			if (plan->edges[e].stores)
				ready[plan->edges[e].column] = NOT_YET;
	}
}

static void plan_quads(struct ldpc_plan *plan)
{
	const struct ldpc_graph *graph = plan->graph;

	plan->quad_count = howmany(plan->messages, LDPC_QUAD);
	for (unsigned row = 0; row < graph->rows; row++) {
		for (unsigned e = graph->row_start[row]; e < graph->row_start[row + 1]; e++) {
			if (plan->edges[e].is_leaf)
				continue;
			struct ldpc_quad *quad = &plan->quads[plan->edges[e].slot / LDPC_QUAD];
			if (plan->edges[e].slot % LDPC_QUAD == 0)
				quad->first_row = row;
			quad->last_row = row;
		}
	}
}

static unsigned degree_of_quad(const struct ldpc_plan *plan, unsigned quad)
{
	return ldpc_row_degree(plan->graph, plan->quads[quad].first_row);
}

static unsigned registers_for(unsigned warps_per_scheduler)
{
	return MIN(REGISTERS_PER_LANE / warps_per_scheduler / REGISTER_STEP * REGISTER_STEP,
		   MAX_REGISTERS);
}

/* Sets the register limit, and returns how many quads fit within it. */
static unsigned plan_registers(struct ldpc_plan *plan)
{
	unsigned degree = ldpc_max_row_degree(plan->graph);
	unsigned row_registers = degree * (ldpc_is_flooding(plan) ? 3 : 2);
	unsigned working = BOOKKEEPING_REGISTERS + row_registers;
	unsigned warps = howmany(plan->threads, WARP * SCHEDULERS);

	while (registers_for(warps + 1) >= working + plan->messages)
		warps++;
	plan->registers = registers_for(warps);
	if (plan->registers >= working + plan->messages)
		return plan->quad_count;

	/* A long row whose messages are in memory needs room for them, and for the next row's. */
	unsigned in_long_rows = 0;
	for (unsigned quad = 0; quad < plan->quad_count; quad++)
		in_long_rows += degree_of_quad(plan, quad) > 2 * degree / 3 ? LDPC_QUAD : 0;
	if (working + in_long_rows > plan->registers)
		working += 3 * degree;
	return plan->registers > working ? (plan->registers - working) / LDPC_QUAD : 0;
}

static struct ldpc_place allocate(struct ldpc_plan *plan, enum ldpc_space space, unsigned bytes)
{
	const unsigned alignment = WARP * sizeof(uint32_t);
	unsigned *used = space == LDPC_SHARED ? &plan->shared_bytes : &plan->scratch_bytes;
	struct ldpc_place place = { space, *used };

	*used += howmany(bytes, alignment) * alignment;
	return place;
}

/* Packing the last byte of a word may read up to 7 bits past the columns. */
static struct ldpc_place allocate_columns(struct ldpc_plan *plan)
{
	unsigned bytes = plan->graph->columns * ldpc_column_bytes(plan) +
			 8 * plan->pairs * (unsigned)sizeof(uint32_t);
	bool fits = plan->shared_bytes + bytes < plan->gpu.shared_bytes;
	return allocate(plan, fits ? LDPC_SHARED : LDPC_GLOBAL, bytes);
}

/* How many quads fit in shared memory without costing a multiprocessor one of its blocks. */
static unsigned count_shared_quads(const struct ldpc_plan *plan)
{
	unsigned total = plan->gpu.shared_bytes + SHARED_BYTES_RESERVED;
	unsigned used = plan->shared_bytes + SHARED_BYTES_RESERVED;
	unsigned warps = SCHEDULERS * (REGISTERS_PER_LANE / plan->registers);
	unsigned blocks = MIN(warps / howmany(plan->threads, WARP), total / used);
	return (total / blocks - used) / (LDPC_QUAD * ldpc_column_bytes(plan));
}

/* The longest rows get the registers, as they can use them for their work too. */
static void choose_registers(const struct ldpc_plan *plan, unsigned count, bool chosen[])
{
	for (unsigned degree = LDPC_MAX_ROW_DEGREE; degree; degree--) {
		for (unsigned quad = 0; quad < plan->quad_count && count; quad++) {
			if (degree_of_quad(plan, quad) == degree) {
				chosen[quad] = true;
				count--;
			}
		}
	}
}

/* Those in global memory are spread evenly, and fetched early to hide the latency. */
static void place_quads(struct ldpc_plan *plan, unsigned in_registers)
{
	bool has_register[LDPC_MAX_EDGES / LDPC_QUAD] = { false };
	choose_registers(plan, in_registers, has_register);

	unsigned in_memory = plan->quad_count - in_registers;
	unsigned in_shared = MIN(count_shared_quads(plan), in_memory);
	unsigned credit = 0;
	for (unsigned i = 0; i < plan->quad_count; i++) {
		struct ldpc_quad *quad = &plan->quads[i];
		if (has_register[i])
			continue;
		credit += in_shared;
		enum ldpc_space space = credit >= in_memory ? LDPC_SHARED : LDPC_GLOBAL;
		quad->home = allocate(plan, space, LDPC_QUAD * ldpc_column_bytes(plan));
		quad->fetch_row =
			reach_back(plan->graph, quad->first_row,
				   space == LDPC_SHARED ? SHARED_QUAD_WINDOW : GLOBAL_QUAD_WINDOW);
		if (space == LDPC_SHARED)
			credit -= in_memory;
	}
}

/* Both copies must fit in the instruction cache, or the kernel loses a third of its speed. */
static bool wants_own_last(const struct ldpc_plan *plan)
{
	const struct cauchy_fec_options *options = &plan->options;
	return plan->leaves && !options->early_stop && options->iterations > 1 &&
	       options->algorithm == CAUCHY_FEC_MIN_SUM && !ldpc_is_flooding(plan) &&
	       ldpc_edge_count(plan->graph) <= MAX_EDGES_COPIED;
}

void ldpc_make_plan(const struct ldpc_graph *graph, const struct cauchy_fec_options *options,
		    struct ldpc_gpu gpu, struct ldpc_plan *plan)
{
	*plan = (struct ldpc_plan){ .graph = graph, .options = *options, .gpu = gpu };
	plan->pairs = choose_pairs(graph->z, options->early_stop);
	plan->threads = plan->pairs * graph->z;
	plan_edges(plan);
	plan_quads(plan);

	plan->failures = allocate(plan, LDPC_SHARED, 2 * plan->pairs * sizeof(uint32_t));
	plan->posteriors = allocate_columns(plan);
	if (ldpc_is_flooding(plan))
		plan->snapshot = allocate_columns(plan);
	place_quads(plan, plan_registers(plan));
	plan_loads(plan);
	plan->has_own_last = wants_own_last(plan);
}
