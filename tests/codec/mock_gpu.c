#include "tests/codec/mock_gpu.h"

#include "codec/engine.h"

#include <errno.h>
#include <glib.h>
#include <isa-l/erasure_code.h>
#include <string.h>
#include <sys/mman.h>

struct range {
	uint8_t *memory;
	size_t bytes;
};

struct accelerator_ticket {
	int result;
	GArray *outputs; /* of struct range */
};

struct mock_gpu {
	struct accelerator base;
	GMutex lock;
	enum mock_fault fault;
	unsigned good_launches;
	atomic_bool refuses_pinning;
	atomic_bool hung;
	GHashTable *aliases; /* pinned memory -> the struct range through which the GPU sees it */
	GPtrArray *late;     /* of tickets */
};

static struct mock_gpu *mock_of(struct accelerator *self)
{
	return (struct mock_gpu *)self;
}

static int answer(int err, char *why)
{
	g_strlcpy(why, err == -ETIMEDOUT ? "the mock GPU hangs" : "the mock GPU failed",
		  CAUCHY_MESSAGE_BYTES);
	return err;
}

static int unless_hung(struct accelerator *self, char *why)
{
	return answer(mock_of(self)->hung ? -ETIMEDOUT : 0, why);
}

static void free_alias(gpointer data)
{
	struct range *alias = data;
	munmap(alias->memory, alias->bytes);
	g_free(alias);
}

static int pin(struct accelerator *self, uint8_t *memory, size_t bytes, uint8_t **gpu_address,
	       char *why)
{
	struct mock_gpu *mock = mock_of(self);
	if (mock->hung || mock->refuses_pinning)
		return answer(mock->hung ? -ETIMEDOUT : -ENOMEM, why);

	/* Remapping no bytes of a shared mapping gives a second view of its pages. */
	if (mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) == MAP_FAILED)
		g_error("mmap: %s", g_strerror(errno));
	struct range alias = { mremap(memory, 0, bytes, MREMAP_MAYMOVE), bytes };
	if (alias.memory == MAP_FAILED)
		g_error("mremap: %s", g_strerror(errno));
	*gpu_address = alias.memory;

	g_mutex_lock(&mock->lock);
	g_hash_table_insert(mock->aliases, memory, g_memdup2(&alias, sizeof(alias)));
	g_mutex_unlock(&mock->lock);
	return 0;
}

static int unpin(struct accelerator *self, uint8_t *memory, char *why)
{
	struct mock_gpu *mock = mock_of(self);
	g_mutex_lock(&mock->lock);
	int err = unless_hung(self, why);
	if (!err && !g_hash_table_remove(mock->aliases, memory))
		g_error("unpinning memory that is not pinned");
	g_mutex_unlock(&mock->lock);
	return err;
}

static int alloc(struct accelerator *self, size_t bytes, uint8_t **memory, char *why)
{
	int err = unless_hung(self, why);
	*memory = err ? NULL : g_malloc(bytes);
	return err;
}

static int release(struct accelerator *self, uint8_t *memory, char *why)
{
	g_free(memory);
	return unless_hung(self, why);
}

static int copy(struct accelerator *self, uint8_t *to, const uint8_t *from, size_t bytes,
		double *seconds, char *why)
{
	memcpy(to, from, bytes);
	*seconds = 0;
	return unless_hung(self, why);
}

static void multiply(const struct crs_product *product)
{
	uint8_t **buffers = (uint8_t **)product->buffers;
	g_autofree uint8_t *tables = g_malloc_n(product->inputs * (size_t)product->outputs, 32);
	ec_init_tables((int)product->inputs, (int)product->outputs, (uint8_t *)product->matrix,
		       tables);
	ec_encode_data((int)product->length, (int)product->inputs, (int)product->outputs, tables,
		       buffers, buffers + product->inputs);
}

static void spoil(struct range range)
{
	for (size_t i = 0; i < range.bytes; i++)
		range.memory[i]++;
}

static void spoil_all(const struct accelerator_ticket *ticket)
{
	for (unsigned i = 0; i < ticket->outputs->len; i++)
		spoil(g_array_index(ticket->outputs, struct range, i));
}

static enum mock_fault take_fault(struct mock_gpu *mock)
{
	enum mock_fault fault = MOCK_NO_FAULT;
	g_mutex_lock(&mock->lock);
	if (mock->good_launches) {
		mock->good_launches--;
	} else {
		fault = mock->fault;
		mock->fault = MOCK_NO_FAULT;
	}
	g_mutex_unlock(&mock->lock);
	return mock->hung ? MOCK_HANG : fault;
}

static struct accelerator_ticket *start(struct accelerator *self,
					const struct crs_product products[], size_t count)
{
	enum mock_fault fault = take_fault(mock_of(self));
	if (fault == MOCK_NO_MEMORY)
		return NULL;
	struct accelerator_ticket *ticket = g_new0(struct accelerator_ticket, 1);
	ticket->outputs = g_array_new(false, false, sizeof(struct range));

	for (const struct crs_product *product = products; product < products + count; product++) {
		multiply(product);
		struct range output = { .bytes = product->length };
		for (unsigned i = 0; i < product->outputs; i++) {
			output.memory = product->buffers[product->inputs + i];
			g_array_append_val(ticket->outputs, output);
		}
		if (fault == MOCK_WRONG_ANSWER)
			spoil(output);
	}
	if (fault == MOCK_WRONG_BYTE)
		spoil((struct range){ products->buffers[products->inputs] + products->length / 2,
				      1 });
	if (fault == MOCK_ERROR || fault == MOCK_HANG) {
		spoil_all(ticket);
		ticket->result = fault == MOCK_HANG ? -ETIMEDOUT : -EIO;
		mock_of(self)->hung |= fault == MOCK_HANG;
	}
	return ticket;
}

static void free_ticket(gpointer data)
{
	struct accelerator_ticket *ticket = data;
	g_array_unref(ticket->outputs);
	g_free(ticket);
}

static int finish(struct accelerator *self, struct accelerator_ticket *ticket, double seconds,
		  char *why)
{
	struct mock_gpu *mock = mock_of(self);
	int result = ticket->result;
	g_assert(seconds > 0);
	g_mutex_lock(&mock->lock);
	if (result == -ETIMEDOUT)
		g_ptr_array_add(mock->late, ticket);
	else
		free_ticket(ticket);
	g_mutex_unlock(&mock->lock);
	return answer(result, why);
}

static int compile(struct accelerator *self, const struct crs_product *product, char *why)
{
	(void)product;
	return unless_hung(self, why);
}

/* The mock outlives its engine, as a hung GPU does. */
static void stay(struct accelerator *self)
{
	(void)self;
}

struct mock_gpu *mock_gpu_new(void)
{
	static const struct accelerator_ops ops = {
		.pin = pin,
		.unpin = unpin,
		.alloc = alloc,
		.release = release,
		.copy = copy,
		.start = start,
		.finish = finish,
		.compile = compile,
		.close = stay,
	};
	struct mock_gpu *mock = g_new0(struct mock_gpu, 1);
	mock->base.ops = &ops;
	mock->base.keeps_pinned_pages = true;
	g_strlcpy(mock->base.name, "mock GPU", sizeof(mock->base.name));
	g_mutex_init(&mock->lock);
	mock->aliases = g_hash_table_new_full(NULL, NULL, NULL, free_alias);
	mock->late = g_ptr_array_new_with_free_func(free_ticket);
	return mock;
}

struct cauchy_engine *mock_gpu_open_engine(struct mock_gpu *mock, enum cauchy_backend backend)
{
	static const struct crs_machine machine = {
		.gpu_memory_rate = 3e12,
		.gpu_operation_rate = 16e12,
		.pcie_in_rate = 45e9,
		.pcie_out_rate = 50e9,
		.round_trip_seconds = 50e-6,
		.busy_round_trip_seconds = 20e-6,
		.cpu_memory_rate = 14e9,
		.cpu_multiply_rate = 50e9,
	};
	struct cauchy_engine *engine = engine_create(backend, &mock->base, &machine);
	if (!engine)
		g_error("out of memory");
	return engine;
}

void mock_gpu_free(struct mock_gpu *mock)
{
	g_hash_table_unref(mock->aliases);
	g_ptr_array_unref(mock->late);
	g_mutex_clear(&mock->lock);
	g_free(mock);
}

void mock_gpu_plan_fault(struct mock_gpu *mock, enum mock_fault fault, unsigned good_launches)
{
	g_mutex_lock(&mock->lock);
	mock->fault = fault;
	mock->good_launches = good_launches;
	g_mutex_unlock(&mock->lock);
}

void mock_gpu_refuse_pinning(struct mock_gpu *mock)
{
	mock->refuses_pinning = true;
}

unsigned mock_gpu_wake(struct mock_gpu *mock)
{
	g_mutex_lock(&mock->lock);
	unsigned count = mock->late->len;
	for (unsigned i = 0; i < count; i++)
		spoil_all(mock->late->pdata[i]);
	g_mutex_unlock(&mock->lock);
	return count;
}
