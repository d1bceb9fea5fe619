#include "tools/benchmark/report.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/utsname.h>

struct line *report_line(struct report *report, const struct row *row)
{
	for (unsigned i = 0; i < report->lines->len; i++) {
		if (g_array_index(report->lines, struct line, i).row == row)
			return &g_array_index(report->lines, struct line, i);
	}
	struct line line = { row, g_new0(struct cell, report->columns->len) };
	for (unsigned i = 0; i < report->columns->len; i++)
		line.cells[i].samples = g_array_new(false, false, sizeof(struct sample));
	g_array_append_val(report->lines, line);
	return &g_array_index(report->lines, struct line, report->lines->len - 1);
}

void report_free_lines(struct report *report)
{
	for (unsigned i = 0; i < report->lines->len; i++) {
		struct cell *cells = g_array_index(report->lines, struct line, i).cells;
		for (unsigned j = 0; j < report->columns->len; j++)
			g_array_unref(cells[j].samples);
		g_free(cells);
	}
	g_array_unref(report->lines);
}

static int by_value(const void *left, const void *right)
{
	const struct sample *samples[] = { left, right };
	return (samples[0]->value > samples[1]->value) - (samples[0]->value < samples[1]->value);
}

struct sample cell_median(const struct cell *cell)
{
	if (cell->failed || !cell->samples->len)
		return (struct sample){ -1, -1, -1, -1, -1 };
	g_autoptr(GArray) sorted = g_array_copy(cell->samples);
	g_array_sort(sorted, by_value);
	struct sample low = g_array_index(sorted, struct sample, (sorted->len - 1) / 2);
	low.value = (low.value + g_array_index(sorted, struct sample, sorted->len / 2).value) / 2;
	return low;
}

bool row_wants_more(const struct row *row)
{
	return g_str_has_suffix(row->unit, "/s") || !strcmp(row->unit, "disks");
}

int decimals_for(double value)
{
	return value < 1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0;
}

static int column_width(const struct report *report, unsigned column)
{
	return (int)MAX(strlen(g_array_index(report->columns, struct column, column).name), 8) + 2;
}

static bool has_figures(const struct report *report, const struct line *line,
			double (*figure)(struct sample))
{
	for (unsigned i = 0; i < report->columns->len; i++) {
		if (figure(cell_median(&line->cells[i])) >= 0)
			return true;
	}
	return false;
}

static void print_line(const struct report *report, const struct line *line, bool is_main,
		       double (*figure)(struct sample))
{
	g_autofree char *title = g_strdup_printf("%s%s%s", line->row->title, is_main ? ", " : "",
						 is_main ? line->row->unit : "");
	printf("%-14s %-44s", line->row->name, title);
	for (unsigned i = 0; i < report->columns->len; i++) {
		double value = figure(cell_median(&line->cells[i]));
		if (value < 0)
			printf("%*s", column_width(report, i),
			       line->cells[i].failed ? "FAILED" : "-");
		else
			printf("%*.*f", column_width(report, i), decimals_for(value), value);
	}
	putchar('\n');
}

static double value_of(struct sample sample)
{
	return sample.value;
}

static double machine_cpu_of(struct sample sample)
{
	return sample.machine_cpu;
}

static double daemon_cpu_of(struct sample sample)
{
	return sample.daemon_cpu;
}

static double coding_cpu_of(struct sample sample)
{
	return sample.coding_cpu;
}

static double gpu_percent_of(struct sample sample)
{
	return sample.gpu_share * 100;
}

static void print_table(const struct report *report, const char *title,
			double (*figure)(struct sample))
{
	bool is_main = figure == value_of;
	for (unsigned i = 0; i < report->lines->len; i++) {
		const struct line *line = &g_array_index(report->lines, struct line, i);
		if (!is_main && !has_figures(report, line, figure))
			continue;
		if (title) {
			printf("\n%-59s", title);
			for (unsigned j = 0; j < report->columns->len; j++)
				printf("%*s", column_width(report, j),
				       g_array_index(report->columns, struct column, j).name);
			putchar('\n');
			title = NULL;
		}
		print_line(report, line, is_main, figure);
	}
}

void report_print(const struct report *report)
{
	g_autofree char *title = g_strdup_printf("%u MiB, %u files, %u cores",
						 (unsigned)(report->settings->bytes / MIB),
						 report->settings->files, g_get_num_processors());
	print_table(report, title, value_of);
	print_table(report, "CPU seconds for each GiB, whole machine", machine_cpu_of);
	print_table(report, "CPU seconds for each GiB, daemon alone", daemon_cpu_of);
	print_table(report, "CPU seconds of coding for each GiB coded since the mount",
		    coding_cpu_of);
	print_table(report, "Coded on the GPU since the mount, %", gpu_percent_of);
}

static json_t *figure_json(double value)
{
	return value < 0 ? NULL : json_real(value);
}

static json_t *cell_json(const struct cell *cell)
{
	json_t *runs = json_array();
	for (unsigned i = 0; i < cell->samples->len; i++)
		json_array_append_new(
			runs, json_real(g_array_index(cell->samples, struct sample, i).value));
	struct sample median = cell_median(cell);
	return json_pack("{s:b,s:o?,s:o,s:o*,s:o*,s:o*,s:o*}", "failed", cell->failed, "value",
			 figure_json(median.value), "runs", runs, "cpu_seconds_per_gib",
			 figure_json(median.machine_cpu), "daemon_cpu_seconds_per_gib",
			 figure_json(median.daemon_cpu), "coding_cpu_seconds_per_gib",
			 figure_json(median.coding_cpu), "gpu_share",
			 figure_json(median.gpu_share));
}

static json_t *line_json(const struct report *report, const struct line *line)
{
	json_t *results = json_object();
	for (unsigned i = 0; i < report->columns->len; i++)
		json_object_set_new(results, g_array_index(report->columns, struct column, i).name,
				    cell_json(&line->cells[i]));
	const struct row *row = line->row;
	return json_pack("{s:s,s:s,s:s,s:b,s:o}", "name", row->name, "title", row->title, "unit",
			 row->unit, "more_is_better", row_wants_more(row), "results", results);
}

void report_write_json(const struct report *report, const char *path)
{
	json_t *rows = json_array();
	for (unsigned i = 0; i < report->lines->len; i++)
		json_array_append_new(
			rows, line_json(report, &g_array_index(report->lines, struct line, i)));
	struct utsname system;
	uname(&system);
	const struct settings *settings = report->settings;
	json_t *all = json_pack("{s:s,s:s,s:i,s:I,s:i,s:b,s:o}", "version", CAUCHYFS_VERSION,
				"kernel", system.release, "cores", (int)g_get_num_processors(),
				"bytes", (json_int_t)settings->bytes, "files", (int)settings->files,
				"drop_caches", settings->drop_caches, "rows", rows);
	step_check(json_dump_file(all, path, JSON_INDENT(1) | JSON_REAL_PRECISION(5)), "write",
		   path);
	json_decref(all);
}
