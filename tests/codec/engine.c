/* What the engine refuses, how it chooses a backend, and what it does when the GPU fails. */
#include "codec/engine.h"
#include "gpu/runtime.h"
#include "tests/codec/crs_rig.h"
#include "tests/codec/mock_gpu.h"

#include <isa-l/erasure_code.h>
#include <string.h>

#define MIB ((size_t)1 << 20)
#define FULL_SHARD (MIB + 4096)

static const struct stripe_spec small_stripe = { .k = 4, .m = 2, .length = 4096 };
static const struct stripe_spec full_stripe = { .k = 4, .m = 2, .length = FULL_SHARD };

struct fixture {
	struct mock_gpu *mock;
	struct cauchy_engine *engine;
	struct rig *rig;
};

static struct fixture set_up(enum cauchy_backend backend, enum rig_memory memory)
{
	struct fixture fixture = { .mock = mock_gpu_new() };
	fixture.engine = mock_gpu_open_engine(fixture.mock, backend);
	fixture.rig = rig_new(fixture.engine, memory, 16 * MIB, 1);
	return fixture;
}

static void tear_down(struct fixture fixture)
{
	rig_free(fixture.rig);
	cauchy_engine_close(fixture.engine);
	mock_gpu_free(fixture.mock);
}

static void assert_given_up(struct cauchy_engine *engine, const char *why)
{
	struct cauchy_stats stats = stats_of(engine);
	assert_false(stats.gpu_active);
	assert_string_equal(stats.gpu_failure, why);
}

static void parity_is_that_of_isal_cauchy1(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_AUTO, RIG_HEAP);
	uint8_t matrix[6 * 4];
	uint8_t tables[4 * 2 * 32];
	uint8_t **shards = fixture.rig->shards[0];
	rig_load(fixture.rig, &small_stripe, 1);
	gf_gen_cauchy1_matrix(matrix, 6, 4);
	ec_init_tables(4, 2, &matrix[16], tables);
	ec_encode_data((int)small_stripe.length, 4, 2, tables, shards, shards + 4);
	assert_true(rig_is_right(fixture.rig));
	tear_down(fixture);
}

static void a_bad_job_changes_nothing(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, RIG_PINNED);
	struct rig *rig = fixture.rig;
	rig_load(rig, &small_stripe, 1);
	uint8_t **all = rig->shards[0];
	uint8_t *no_data[] = { NULL, all[1], all[2], all[3], all[4], all[5] };
	uint8_t *no_parity[] = { all[0], all[1], all[2], all[3], all[4], NULL };
	const struct cauchy_crs_job bad[] = {
		{ .k = 0, .m = 2, .shards = all },
		{ .k = 255, .m = 2, .shards = all },
		{ .k = 4, .m = UINT_MAX - 2, .shards = all },
		{ .k = UINT_MAX, .m = 7, .shards = all },
		{ .k = 4, .m = 2 },
		{ .k = 4, .m = 2, .shards = no_data },
		{ .k = 4, .m = 2, .shards = no_parity },
		{ .k = 4, .m = 2, .shards = all, .lost_count = 1 },
		{ .k = 4, .m = 2, .shards = all, .lost = (uint8_t[]){ 0, 1, 2 }, .lost_count = 3 },
		{ .k = 4, .m = 2, .shards = all, .lost = (uint8_t[]){ 1, 1 }, .lost_count = 2 },
		{ .k = 4, .m = 2, .shards = all, .lost = (uint8_t[]){ 6 }, .lost_count = 1 },
		{ .k = 4, .m = 2, .shards = no_data, .lost = (uint8_t[]){ 0 }, .lost_count = 1 },
		{ .k = 4, .m = 2, .shards = no_data, .lost = (uint8_t[]){ 1, 2 }, .lost_count = 2 },
	};
	g_autofree uint8_t *before = g_memdup2(rig->memory, rig->used);
	struct cauchy_crs_batch *batch;
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		rig->jobs[1] = bad[i];
		assert_int_equal(cauchy_crs_run(fixture.engine, rig->jobs, 2, CAUCHY_CRS_ON_CPU),
				 -EINVAL);
		assert_int_equal(cauchy_crs_submit(fixture.engine, rig->jobs, 2, 0, &batch),
				 -EINVAL);
		assert_int_equal(cauchy_crs_prepare(fixture.engine, &bad[i]), -EINVAL);
	}
	assert_int_equal(cauchy_crs_run(fixture.engine, rig->jobs, 1,
					CAUCHY_CRS_ON_CPU | CAUCHY_CRS_DEVICE_MEMORY),
			 -EINVAL);
	assert_int_equal(cauchy_crs_run(fixture.engine, rig->jobs, 1, 1 << 9), -EINVAL);
	assert_memory_equal(before, rig->memory, rig->used);
	tear_down(fixture);
}

static void the_cpu_backend_has_no_gpu(void **state)
{
	(void)state;
	struct cauchy_engine *engine;
	assert_int_equal(cauchy_engine_open((enum cauchy_backend)7, &engine, NULL), -EINVAL);
	assert_int_equal(cauchy_engine_open(CAUCHY_BACKEND_CPU, &engine, NULL), 0);
	assert_null(cauchy_device_alloc(engine, MIB));
	assert_null(cauchy_host_alloc(engine, SIZE_MAX / 2));
	assert_int_equal(cauchy_crs_run(engine, NULL, 0, CAUCHY_CRS_DEVICE_MEMORY), -ENODEV);
	cauchy_engine_distrust_gpu(engine, "there was none to give up");
	assert_given_up(engine, "");
	cauchy_engine_close(engine);
}

static void without_a_gpu_only_auto_opens(void **state)
{
	(void)state;
	char reason[CAUCHY_MESSAGE_BYTES];
	char why[CAUCHY_MESSAGE_BYTES];
	struct cauchy_engine *engine;
	if (!gpu_probe(reason))
		skip();
	assert_int_equal(cauchy_engine_open(CAUCHY_BACKEND_GPU, &engine, why), -ENODEV);
	assert_string_equal(why, reason);
	assert_int_equal(cauchy_engine_open(CAUCHY_BACKEND_AUTO, &engine, why), 0);
	assert_string_equal(why, reason);
	assert_given_up(engine, "");
	cauchy_engine_close(engine);
}

static void auto_sends_only_large_pinned_stripes_to_the_gpu(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_AUTO, RIG_PINNED);
	struct rig *heap = rig_new(fixture.engine, RIG_HEAP, 8 * MIB, 2);
	struct stripe_spec rebuild = rig_random_loss(fixture.rig, full_stripe, 1, 1);
	assert_true(rig_check(heap, &rebuild, 1));
	assert_true(rig_check(fixture.rig, &rebuild, 1));
	assert_true(rig_check(fixture.rig, &full_stripe, 1));
	assert_true(rig_check(fixture.rig, &small_stripe, 1));
	rig_load(fixture.rig, &full_stripe, 1);
	assert_int_equal(cauchy_crs_run(fixture.engine, fixture.rig->jobs, 1, CAUCHY_CRS_ON_CPU),
			 0);

	struct cauchy_stats stats = stats_of(fixture.engine);
	assert_int_equal(stats.gpu_encoded_bytes, 4 * FULL_SHARD);
	assert_int_equal(stats.gpu_decoded_bytes, 4 * FULL_SHARD);
	assert_int_equal(stats.cpu_encoded_bytes, 4 * (FULL_SHARD + small_stripe.length));
	assert_int_equal(stats.cpu_decoded_bytes, 4 * FULL_SHARD);
	assert_true(stats.cpu_nanoseconds > 0);
	assert_string_equal(stats.gpu_name, "mock GPU");
	rig_free(heap);
	tear_down(fixture);
}

static void the_model_keeps_bulk_work_on_the_gpu(void **state)
{
	(void)state;
	/* Its cores wake slowly. */
	struct crs_machine machine = { .round_trip_seconds = 250e-6 };
	assert_true(crs_model_prefers_gpu(&machine, 100e-6, 240e-6));
	assert_false(crs_model_prefers_gpu(&machine, 10e-6, 100e-6));
	assert_false(crs_model_prefers_gpu(&machine, 400e-6, 300e-6));
}

static void a_round_trip_grows_with_the_wait_for_it(void **state)
{
	(void)state;
	struct crs_machine machine = { .round_trip_seconds = 250e-6,
				       .busy_round_trip_seconds = 50e-6 };
	assert_in_range(crs_model_round_trip(&machine, 0) * 1e6, 49, 50);
	assert_in_range(crs_model_round_trip(&machine, 100e-6) * 1e6, 100, 200);
	assert_in_range(crs_model_round_trip(&machine, 1) * 1e6, 249, 250);
}

static void check_fall_back(enum mock_fault fault, enum rig_memory memory, unsigned good_launches,
			    const char *why)
{
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, memory);
	struct stripe_spec specs[] = { full_stripe,
				       rig_random_loss(fixture.rig, full_stripe, 2, 0) };
	specs[1].length += 77;
	mock_gpu_plan_fault(fixture.mock, fault, good_launches);
	assert_true(rig_check(fixture.rig, specs, 2));
	assert_given_up(fixture.engine, why);
	assert_int_equal(mock_gpu_wake(fixture.mock) > 0, fault == MOCK_HANG);
	assert_true(rig_is_right(fixture.rig));

	assert_true(rig_check(fixture.rig, &small_stripe, 1));
	mock_gpu_wake(fixture.mock);
	assert_true(rig_is_right(fixture.rig));
	struct cauchy_stats stats = stats_of(fixture.engine);
	assert_int_equal(stats.gpu_encoded_bytes + stats.gpu_decoded_bytes, 0);
	assert_int_equal(stats.cpu_decoded_bytes, 4 * specs[1].length);
	tear_down(fixture);
}

static void an_error_falls_back(void **state)
{
	(void)state;
	check_fall_back(MOCK_ERROR, RIG_PINNED, 0, "the mock GPU failed");
	for (unsigned good_launches = 0; good_launches < 4; good_launches++)
		check_fall_back(MOCK_ERROR, RIG_HEAP, good_launches, "the mock GPU failed");
}

static void a_hung_kernel_cannot_write_later(void **state)
{
	(void)state;
	check_fall_back(MOCK_HANG, RIG_PINNED, 0, "the mock GPU hangs");
	for (unsigned good_launches = 0; good_launches < 4; good_launches++)
		check_fall_back(MOCK_HANG, RIG_HEAP, good_launches, "the mock GPU hangs");
}

static void a_wrong_answer_falls_back(void **state)
{
	(void)state;
	check_fall_back(MOCK_WRONG_ANSWER, RIG_PINNED, 0, "the GPU gave a wrong answer");
	check_fall_back(MOCK_WRONG_ANSWER, RIG_HEAP, 0, "the GPU gave a wrong answer");
}

static void samples_find_a_lasting_fault_in_one_row(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, RIG_PINNED);
	rig_load(fixture.rig, &(struct stripe_spec){ .k = 4, .m = 2, .length = 65536 }, 1);
	for (unsigned i = 0; i < 2000 && stats_of(fixture.engine).gpu_active; i++) {
		mock_gpu_plan_fault(fixture.mock, MOCK_WRONG_BYTE, 0);
		assert_int_equal(rig_run(fixture.rig), 0);
	}
	assert_given_up(fixture.engine, "the GPU gave a wrong answer");
	assert_true(rig_is_right(fixture.rig));
	tear_down(fixture);
}

static void distrust_redoes_a_batch_in_flight(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, RIG_PINNED);
	struct cauchy_crs_batch *batch;
	rig_load(fixture.rig, &full_stripe, 1);
	mock_gpu_plan_fault(fixture.mock, MOCK_WRONG_BYTE, 0);
	assert_int_equal(cauchy_crs_submit(fixture.engine, fixture.rig->jobs, 1, 0, &batch), 0);
	cauchy_engine_distrust_gpu(fixture.engine, "first");
	cauchy_engine_distrust_gpu(fixture.engine, "second");
	assert_int_equal(cauchy_crs_wait(batch), 0);
	assert_true(rig_is_right(fixture.rig));
	assert_given_up(fixture.engine, "first");
	tear_down(fixture);
}

static void a_lack_of_memory_costs_only_that_batch(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, RIG_PINNED);
	mock_gpu_plan_fault(fixture.mock, MOCK_NO_MEMORY, 0);
	assert_true(rig_check(fixture.rig, &small_stripe, 1));

	mock_gpu_refuse_pinning(fixture.mock);
	struct rig *unpinned = rig_new(fixture.engine, RIG_PINNED, MIB, 2);
	assert_true(rig_check(unpinned, &small_stripe, 1));
	rig_free(unpinned);

	assert_true(rig_check(fixture.rig, &small_stripe, 1));
	assert_int_equal(stats_of(fixture.engine).cpu_encoded_bytes, 8 * small_stripe.length);
	assert_int_equal(stats_of(fixture.engine).gpu_encoded_bytes, 4 * small_stripe.length);
	tear_down(fixture);
}

static void a_gpu_that_follows_page_tables_gets_copies(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_GPU, RIG_PINNED);
	fixture.engine->gpu->keeps_pinned_pages = false;
	assert_true(rig_check(fixture.rig, &small_stripe, 1));
	assert_int_equal(fixture.engine->memory.spare_count, 1);
	tear_down(fixture);
}

static void a_failure_in_device_memory_is_an_error(void **state)
{
	(void)state;
	struct fixture fixture = set_up(CAUCHY_BACKEND_AUTO, RIG_DEVICE);
	rig_load(fixture.rig, &small_stripe, 1);
	mock_gpu_plan_fault(fixture.mock, MOCK_ERROR, 0);
	assert_int_equal(rig_run(fixture.rig), -EIO);
	assert_int_equal(rig_run(fixture.rig), -ENODEV);
	assert_given_up(fixture.engine, "the mock GPU failed");
	tear_down(fixture);
}

/* Has the GPU write the outputs of the rig's full stripe again and again, for tenths of a second.
 */
static struct accelerator_ticket *keep_writing(struct cauchy_engine *engine, const struct rig *rig)
{
	static const uint8_t matrix[] = { 1, 2, 3, 4, 5, 6, 7, 8 };
	static struct crs_product products[3000];
	uint8_t *buffers[6];
	for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
		buffers[i] = engine_gpu_address(engine, rig->shards[0][i], FULL_SHARD);
	for (size_t i = 0; i < G_N_ELEMENTS(products); i++)
		products[i] = (struct crs_product){
			.matrix = matrix,
			.inputs = 4,
			.outputs = 2,
			.length = FULL_SHARD,
			.buffers = buffers,
			.in_host_memory = true,
		};
	return engine->gpu->ops->start(engine->gpu, products, G_N_ELEMENTS(products));
}

static void a_real_late_kernel_cannot_write(void **state)
{
	(void)state;
	struct cauchy_engine *engine = open_real_gpu(CAUCHY_BACKEND_GPU);
	struct rig *rig = rig_new(engine, RIG_PINNED, 8 * MIB, 1);
	assert_true(rig_check(rig, &full_stripe, 1));
	rig_load(rig, &full_stripe, 1);

	char why[CAUCHY_MESSAGE_BYTES];
	struct accelerator_ticket *late = keep_writing(engine, rig);
	g_usleep(G_USEC_PER_SEC / 50);
	engine->patience_seconds = 1e-6;
	assert_int_equal(rig_run(rig), 0);
	assert_true(rig_is_right(rig));
	assert_given_up(engine, "the GPU stopped answering");

	rig_load(rig, &(struct stripe_spec){ .k = 7, .length = FULL_SHARD }, 1);
	g_usleep(G_USEC_PER_SEC);
	assert_true(rig_is_right(rig));
	assert_int_equal(engine->gpu->ops->finish(engine->gpu, late, 1, why), -ETIMEDOUT);
	rig_free(rig);
	cauchy_engine_close(engine);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parity_is_that_of_isal_cauchy1),
		cmocka_unit_test(a_bad_job_changes_nothing),
		cmocka_unit_test(the_cpu_backend_has_no_gpu),
		cmocka_unit_test(without_a_gpu_only_auto_opens),
		cmocka_unit_test(auto_sends_only_large_pinned_stripes_to_the_gpu),
		cmocka_unit_test(the_model_keeps_bulk_work_on_the_gpu),
		cmocka_unit_test(a_round_trip_grows_with_the_wait_for_it),
		cmocka_unit_test(an_error_falls_back),
		cmocka_unit_test(a_hung_kernel_cannot_write_later),
		cmocka_unit_test(a_wrong_answer_falls_back),
		cmocka_unit_test(samples_find_a_lasting_fault_in_one_row),
		cmocka_unit_test(distrust_redoes_a_batch_in_flight),
		cmocka_unit_test(a_lack_of_memory_costs_only_that_batch),
		cmocka_unit_test(a_gpu_that_follows_page_tables_gets_copies),
		cmocka_unit_test(a_failure_in_device_memory_is_an_error),
		cmocka_unit_test(a_real_late_kernel_cannot_write),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
