/* Times libcauchy's Reed-Solomon code beside its limits, its model and its peers. */
#include "codec/engine.h"
#include "tools/codec-bench/measure.h"
#include "tools/codec-bench/paths.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_USAGE 2
#define MOST_MIB 2048 /* ISA-L takes a shard's length as an int */
#define MOST_THREADS 1024
#define MOST_PATTERNS 1000
#define MOST_SECONDS 3600

struct options {
	char **geometries;
	char *only;
	int mib;
	int threads;
	int patterns;
	double seconds;
	gboolean json;
	gboolean version;
};

static G_NORETURN G_GNUC_PRINTF(1, 2) void refuse(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_printerr("%s: %s\n", g_get_prgname(), g_strdup_vprintf(format, arguments));
	va_end(arguments);
	_Exit(EXIT_USAGE);
}

static void parse_geometry(const char *text, unsigned *k, unsigned *m)
{
	g_auto(GStrv) parts = g_strsplit(text, "+", 2);
	guint64 data;
	guint64 parity;
	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(parts[0], 10, 1, CAUCHY_CRS_MAX_SHARDS - 1, &data, NULL) ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 1, CAUCHY_CRS_MAX_SHARDS - data, &parity,
					NULL))
		refuse("'%s' is not K+M, with each at least 1 and at most 256 together", text);
	*k = (unsigned)data;
	*m = (unsigned)parity;
}

static void check_range(const char *option, double value, double least, double most)
{
	if (!(value >= least && value <= most))
		refuse("%s must be from %g to %g", option, least, most);
}

static void check_options(const struct options *options)
{
	check_range("--mib", options->mib, 1, MOST_MIB);
	check_range("--threads", options->threads, 1, MOST_THREADS);
	check_range("--patterns", options->patterns, 1, MOST_PATTERNS);
	check_range("--seconds", options->seconds, 0, MOST_SECONDS);
	if (!any_path_matches(options->only))
		refuse("no path is named '%s'", options->only);
	for (char **geometry = options->geometries; *geometry; geometry++)
		parse_geometry(*geometry, &(unsigned){ 0 }, &(unsigned){ 0 });
}

static struct options parse_options(int argc, char *argv[])
{
	struct options options = {
		.mib = 520, .threads = (int)g_get_num_processors(), .patterns = 3, .seconds = 0.1
	};
	const GOptionEntry entries[] = {
		{ "only", 0, 0, G_OPTION_ARG_STRING, &options.only,
		  "Run the paths whose names match, such as 'device*'", "PATTERN" },
		{ "mib", 0, 0, G_OPTION_ARG_INT, &options.mib,
		  "The stripe's size (520). Needs 3 times that on the host and 8 on the GPU", "N" },
		{ "threads", 0, 0, G_OPTION_ARG_INT, &options.threads,
		  "For isal-threads (all cores)", "N" },
		{ "patterns", 0, 0, G_OPTION_ARG_INT, &options.patterns,
		  "Loss patterns to try in device memory; the slowest is shown (3)", "N" },
		{ "seconds", 0, 0, G_OPTION_ARG_DOUBLE, &options.seconds,
		  "Least time for each figure (0.1)", "S" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &options.json, "Print JSON instead of a table",
		  NULL },
		{ "version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version", NULL },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.geometries, NULL,
		  "[K+M...]" },
		{ 0 },
	};
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;
	g_option_context_set_summary(
		context,
		"Times Reed-Solomon coding on the GPU and the CPU, and checks every result.");
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error))
		refuse("%s", error->message);
	if (!options.geometries)
		options.geometries = g_strsplit("4+2 6+3 10+4 16+4 24+8", " ", 0);
	if (!options.only)
		options.only = g_strdup("*");
	check_options(&options);
	return options;
}

/* Without a GPU the CPU's paths still run. */
static struct cauchy_engine *open_engine(void)
{
	struct cauchy_engine *engine;
	char why[CAUCHY_MESSAGE_BYTES];
	if (!cauchy_engine_open(CAUCHY_BACKEND_GPU, &engine, why))
		return engine;
	g_printerr("%s: leaving the GPU out: %s\n", g_get_prgname(), why);
	exit_on_error(cauchy_engine_open(CAUCHY_BACKEND_CPU, &engine, why), why);
	return engine;
}

static json_t *measure_gpu(struct bench *bench)
{
	struct stripe *stripe = &bench->stripe;
	uint8_t *device = stripe->memory[MEMORY_DEVICE];
	uint8_t *host = stripe->memory[MEMORY_PINNED];
	size_t half = stripe->capacity * DEVICE_REPEATS / 2;
	if (!device)
		return json_null();

	/* Zeroes could travel faster than data. */
	for (size_t i = 0; i < DEVICE_REPEATS; i++)
		exit_on_error(cauchy_device_copy(stripe->engine, device + i * stripe->capacity,
						 i ? device : stripe->expected, stripe->capacity),
			      "cannot copy GPU memory");
	struct crs_machine *roofs = &bench->roofs;
	*roofs = stripe->engine->machine;
	roofs->gpu_memory_rate = 2 * measure_copy(stripe, device + half, device, half);
	roofs->pcie_out_rate = measure_copy(stripe, host, device, stripe->capacity);
	roofs->pcie_in_rate = measure_copy(stripe, device, host, stripe->capacity);
	return json_pack("{ss sf sf sf sf sf}", "name", stripe->engine->gpu->name,
			 "memory_gb_per_s", roofs->gpu_memory_rate / 1e9, "pcie_in_gb_per_s",
			 roofs->pcie_in_rate / 1e9, "pcie_out_gb_per_s", roofs->pcie_out_rate / 1e9,
			 "round_trip_us", roofs->round_trip_seconds * 1e6, "busy_round_trip_us",
			 roofs->busy_round_trip_seconds * 1e6);
}

static double number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_heading(const json_t *gpu)
{
	if (json_is_object(gpu))
		printf("%s: memory %.0f GB/s, PCIe %.1f GB/s in and %.1f out, round trip %.0f "
		       "to %.0f us\n\n",
		       text(gpu, "name"), number(gpu, "memory_gb_per_s"),
		       number(gpu, "pcie_in_gb_per_s"), number(gpu, "pcie_out_gb_per_s"),
		       number(gpu, "busy_round_trip_us"), number(gpu, "round_trip_us"));
	printf("%7s  %-17s%-8s%8s%10s%9s%9s%9s%11s\n", "k+m", "path", "", "threads", "shard KiB",
	       "GB/s", "model", "% roof", "CPU s/GiB");
}

static void print_figure(int width, int decimals, double value)
{
	if (isnan(value))
		printf("%*s", width, "-");
	else
		printf("%*.*f", width, decimals, value);
}

static void print_row(const json_t *row)
{
	g_autofree char *geometry =
		g_strdup_printf("%.0f+%.0f", number(row, "k"), number(row, "m"));
	printf("%7s  %-17s%-8s", geometry, text(row, "path"), text(row, "operation"));
	print_figure(8, 0, number(row, "threads"));
	print_figure(10, 0, number(row, "shard_bytes") / 1024);
	print_figure(9, 1, number(row, "gb_per_s"));
	print_figure(9, 1, number(row, "model_gb_per_s"));
	print_figure(9, 1, 100 * number(row, "gb_per_s") / number(row, "roof_gb_per_s"));
	print_figure(11, 4, number(row, "cpu_s_per_gib"));
	putchar('\n');
}

static void run(const struct options *options)
{
	struct cauchy_engine *engine = open_engine();
	struct bench bench = {
		.stripe = stripe_new(engine, (size_t)options->mib << 20),
		.only = options->only,
		.seconds = options->seconds,
		.patterns = (unsigned)options->patterns,
		.cores = (unsigned)options->threads,
	};
	json_t *rows = json_array();
	json_t *report = json_pack("{so so}", "gpu", measure_gpu(&bench), "results", rows);
	if (!options->json)
		print_heading(json_object_get(report, "gpu"));

	size_t printed = 0;
	for (char **geometry = options->geometries; *geometry; geometry++) {
		unsigned k;
		unsigned m;
		parse_geometry(*geometry, &k, &m);
		bench_geometry(&bench, k, m, rows);
		while (!options->json && printed < json_array_size(rows))
			print_row(json_array_get(rows, printed++));
		fflush(stdout);
	}
	if (options->json) {
		json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(5));
		putchar('\n');
	}
	json_decref(report);
	stripe_free(&bench.stripe);
	cauchy_engine_close(engine);
}

int main(int argc, char *argv[])
{
	struct options options = parse_options(argc, argv);
	if (options.version)
		puts("cauchyfs-codec-bench " CAUCHYFS_VERSION);
	else
		run(&options);
	g_strfreev(options.geometries);
	g_free(options.only);
	exit_on_error(fflush(stdout) || ferror(stdout) ? -EIO : 0, "cannot write the results");
	return EXIT_SUCCESS;
}
