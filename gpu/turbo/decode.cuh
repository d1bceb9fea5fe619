/*
 * The turbo decoder's kernel, for any mapping of the trellis to threads.
 *
 * A block reads its words once and then works in shared memory. All sub-frames run at once, and
 * each half-iteration has two phases with a barrier after each:
 *
 * 1. Prepare. Alpha runs through the sub-frame and leaves a checkpoint at each window. Beta runs
 *    back over the first steps, which gives the sub-frame before this one its last beta.
 * 2. Sweep. Beta runs back through the windows. Each rebuilds its alphas in registers from its
 *    checkpoint, and replaces its extrinsic LLRs.
 *
 * Both recursions start some training steps outside the sub-frame that they serve, from the metrics
 * that the last iteration found there. That hides the cuts far better than either measure alone.
 */
#ifndef GPU_TURBO_DECODE_CUH
#define GPU_TURBO_DECODE_CUH

#include "gpu/turbo/launch.h"
#include "gpu/turbo/mapping.cuh"

namespace turbo
{

extern __shared__ __align__(16) uint32_t images[];

/* Every LLR in shared memory is a byte with this added. */
constexpr int bias = 128;

/* A cell has 16 bits for each word: the systematic LLR in the low byte, the extrinsic in the high.
 */
DEVICE uint32_t new_cell(Pair systematic)
{
	return (systematic + both(bias << 8 | bias)).bits;
}

/* `parities` has a byte for each word in each of its halves. */
DEVICE Step step_of(uint32_t cell, uint32_t parities, unsigned half)
{
	Pair input = Pair{ cell & 0x00ff00ff } + Pair{ __byte_perm(cell, 0, 0x4341) };
	Pair parity = { __byte_perm(parities, 0, half ? 0x4342 : 0x4140) };
	return { input - both(2 * bias), parity - both(bias), lowered(input, 2 * bias),
		 lowered(input + parity, 3 * bias) };
}

DEVICE uint32_t word_of(const uint4 &words, unsigned index)
{
	return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
}

/* A pair of words and its image in shared memory. */
struct Words {
	const turbo_launch &launch;
	unsigned base;
	size_t first;

	DEVICE Words(const turbo_launch &launch, unsigned pair)
	    : launch(launch), base(pair * launch.image.words),
	      first(2 * ((size_t)blockIdx.x * launch.pairs + pair))
	{
	}

	/* Past the end of the batch, the last word stands in. */
	DEVICE const float *llrs(unsigned half) const
	{
		size_t word =
			first + half < launch.batch.count ? first + half : launch.batch.count - 1;
		return launch.batch.llrs + word * turbo_codeword_bits(&launch.code);
	}

	DEVICE unsigned window_index(unsigned encoder, unsigned window, unsigned subframe) const
	{
		return (encoder * launch.windows + window) * launch.subframes + subframe;
	}

	DEVICE uint4 *parities() const
	{
		return (uint4 *)&images[base + launch.image.parities];
	}

	DEVICE uint32_t *checkpoint(unsigned window, unsigned subframe) const
	{
		return &images[base + launch.image.checkpoints +
			       window_index(0, window, subframe) * TURBO_CHECKPOINT_WORDS];
	}

	DEVICE uint32_t *tail(unsigned encoder) const
	{
		return &images[base + launch.image.tails + encoder * TURBO_CHECKPOINT_WORDS];
	}

	/* These two have a bit for each word. */
	DEVICE uint32_t &running() const
	{
		return images[base + launch.image.progress];
	}

	DEVICE uint32_t &doubtful() const
	{
		return images[base + launch.image.progress + 1];
	}
};

DEVICE Pair quantise(float low, float high)
{
	return pair_of(turbo_quantise(low), turbo_quantise(high));
}

/* One step's LLRs, on their way from global to shared memory. */
struct Arrival {
	float llrs[3][2]; /* x, z and z' of each word */

	DEVICE void fetch(const Words &words, unsigned step)
	{
		const cauchy_turbo_code *code = &words.launch.code;
		unsigned offset = turbo_step_offset(code, step);
		bool first = turbo_sends_parity(code, 0, step);
		bool second = turbo_sends_parity(code, 1, step);
#pragma unroll
		for (unsigned half = 0; half < 2; half++) {
			const float *bits = words.llrs(half) + offset;
			llrs[0][half] = __ldcs(bits);
			llrs[1][half] = first ? __ldcs(bits + 1) : 0;
			llrs[2][half] = second ? __ldcs(bits + 1 + first) : 0;
		}
	}

	DEVICE void store(const Words &words, unsigned step) const
	{
		unsigned length = words.launch.windows * TURBO_WINDOW;
		unsigned subframe = step / length;
		unsigned row = step % length;
		images[words.base + row * words.launch.subframes + subframe] =
			new_cell(quantise(llrs[0][0], llrs[0][1]));
#pragma unroll
		for (unsigned encoder = 0; encoder < 2; encoder++) {
			Pair parity = quantise(llrs[encoder + 1][0], llrs[encoder + 1][1]);
			unsigned index = words.window_index(encoder, row / TURBO_WINDOW, subframe);
			((uint16_t *)&words.parities()[index])[row % TURBO_WINDOW] =
				(uint16_t)__byte_perm((parity + both(bias)).bits, 0, 0x20);
		}
	}
};

/* Run by `threads` threads, of which this is number `thread`. */
DEVICE void load_pair(const Words &words, unsigned thread, unsigned threads)
{
	const turbo_launch &launch = words.launch;
	constexpr unsigned in_flight = 4;
#pragma unroll 1
	for (unsigned step = thread; step < launch.code.k; step += in_flight * threads) {
		Arrival arrivals[in_flight];
#pragma unroll
		for (unsigned i = 0; i < in_flight; i++)
			arrivals[i].fetch(words, min(step + i * threads, launch.code.k - 1));
#pragma unroll
		for (unsigned i = 0; i < in_flight; i++)
			if (step + i * threads < launch.code.k)
				arrivals[i].store(words, step + i * threads);
	}
#pragma unroll 1
	for (unsigned i = thread; i < 2 * TURBO_CHECKPOINT_WORDS; i += threads) {
		unsigned state = i % TURBO_CHECKPOINT_WORDS + 1;
		unsigned offset = turbo_step_offset(&launch.code, launch.code.k) +
				  i / TURBO_CHECKPOINT_WORDS * TURBO_TAIL_BITS;
		Pair beta = pair_of(turbo_tail_metric(words.llrs(0) + offset, state),
				    turbo_tail_metric(words.llrs(1) + offset, state));
		words.tail(0)[i] = (beta + both(origin)).bits;
	}
	if (!thread) {
		words.running() = (words.first < launch.batch.count) |
				  (words.first + 1 < launch.batch.count) << 1;
		words.doubtful() = 0;
	}
}

DEVICE void load_block(const turbo_launch &launch)
{
	unsigned threads = blockDim.x / launch.pairs;
	unsigned pair = threadIdx.x / threads;
	if (pair < launch.pairs)
		load_pair(Words(launch, pair), threadIdx.x % threads, threads);
}

/* Reports on the words that were running. Returns whether either goes on. */
DEVICE bool finish_iteration(const Words &words, unsigned iteration)
{
	cauchy_fec_result *results = words.launch.batch.results;
	for (unsigned half = 0; half < 2; half++)
		if (results && words.running() >> half & 1)
			results[words.first + half] = { (uint16_t)iteration,
							(uint16_t)(~words.doubtful() >> half & 1) };
	words.running() &= words.doubtful();
	words.doubtful() = 0;
	return words.running();
}

/* The inputs of one window, in registers. */
struct Window {
	uint32_t *cells[TURBO_WINDOW];
	uint32_t old_cells[TURBO_WINDOW];
	Step steps[TURBO_WINDOW];

	DEVICE Window(const Words &words, unsigned index, const uint4 &places)
	{
		uint4 parities = words.parities()[index];
#pragma unroll
		for (unsigned i = 0; i < TURBO_WINDOW; i++) {
			/* A dot product picks a half, scales it and adds, on an idle pipeline. */
			unsigned offset =
				__dp2a_lo(word_of(places, i / 2), 4u << i % 2 * 8, 4 * words.base);
			cells[i] = (uint32_t *)((char *)images + offset);
			old_cells[i] = *cells[i];
			steps[i] = step_of(old_cells[i], word_of(parities, i / 2), i % 2);
		}
	}

	DEVICE void pass_on(unsigned step, Verdict verdict, turbo_scale scale) const
	{
		Pair raised =
			clamped_sum(verdict.zero - verdict.one + both(2 * origin),
				    both_halves(scale.limit - 2 * origin), both(2 * scale.limit));
		/* The scaled LLR, rounded and biased, lands in the high byte. */
		uint32_t offset = both((bias << 8 | 128) - scale.limit * scale.factor).bits;
		*cells[step] =
			__byte_perm(old_cells[step], raised.bits * scale.factor + offset, 0x7250);
	}
};

/* One constituent decoder's work on one sub-frame. */
template <class Mapping> struct Subframe {
	using Metrics = typename Mapping::Metrics;
	static constexpr unsigned hops = TURBO_WINDOW / Mapping::steps;

	/* Where training starts in the next iteration. */
	struct Memory {
		Metrics alpha;
		Metrics beta;
	};

	const turbo_launch &launch;
	Words words;
	unsigned encoder;
	unsigned number;
	unsigned windows;

	DEVICE Subframe(const turbo_launch &launch, unsigned encoder, unsigned job)
	    : launch(launch), words(launch, job / launch.subframes), encoder(encoder),
	      number(job % launch.subframes),
	      windows(min(launch.windows, launch.code.k / TURBO_WINDOW - number * launch.windows))
	{
	}

	/* Windows below 0 are the last of the sub-frame before, or any valid ones if there is none.
	 */
	DEVICE unsigned index(int window) const
	{
		return window < 0 ? words.window_index(encoder, window + launch.windows,
						       number - !!number)
				  : words.window_index(encoder, window, number);
	}

	DEVICE uint4 places(int window) const
	{
		return __ldg((const uint4 *)launch.places + index(window));
	}

	/* Reads a window, and starts on the places of the next, which come from global memory. */
	DEVICE Window read(int window, int next, uint4 &ahead) const
	{
		Window result(words, index(window), ahead);
		ahead = places(next);
		return result;
	}

	template <bool Forward> static DEVICE Metrics cross(Metrics metrics, const Window &window)
	{
#pragma unroll
		for (unsigned i = 0; i < hops; i++) {
			unsigned step = (Forward ? i : hops - 1 - i) * Mapping::steps;
			metrics = Mapping::template advance<Forward>(metrics, &window.steps[step]);
		}
		return Mapping::normalised(metrics);
	}

	DEVICE void prepare_alpha(Metrics alpha) const
	{
		int window = -(int)launch.training_windows;
		uint4 ahead = places(window);
#pragma unroll 1
		for (;; window++) {
			if (!window && !number)
				alpha = Mapping::state_zero_ahead_by(-TURBO_IMPOSSIBLE);
			if (window >= 0)
				Mapping::store(words.checkpoint(window, number), alpha);
			if (window == (int)windows - 1)
				return;
			alpha = cross<true>(alpha, read(window, window + 1, ahead));
		}
	}

	DEVICE int training_windows() const
	{
		return min(launch.training_windows, windows);
	}

	DEVICE void prepare_beta(Metrics beta) const
	{
		uint4 ahead = places(training_windows() - 1);
#pragma unroll 1
		for (int window = training_windows() - 1; window >= 0; window--)
			beta = cross<false>(beta, read(window, window - 1, ahead));
		if (number)
			Mapping::store(words.checkpoint(launch.windows, number - 1), beta);
	}

	/* Returns beta at the window's start. */
	DEVICE Metrics sweep_window(const Window &window, Metrics alpha, Metrics beta,
				    Verdict *verdicts) const
	{
		Metrics alphas[hops] = { alpha };
#pragma unroll
		for (unsigned hop = 1; hop < hops; hop++)
			alphas[hop] = Mapping::template advance<true>(
				alphas[hop - 1], &window.steps[(hop - 1) * Mapping::steps]);
#pragma unroll
		for (int hop = hops - 1; hop >= 0; hop--) {
			unsigned first = hop * Mapping::steps;
			Mapping::judge(alphas[hop], beta, &window.steps[first], &verdicts[first]);
			beta = Mapping::template advance<false>(beta, &window.steps[first]);
#pragma unroll
			for (unsigned step = first; step < first + Mapping::steps; step++)
				if (Mapping::leads())
					window.pass_on(step, verdicts[step], launch.scale);
		}
		return Mapping::normalised(beta);
	}

	/* Writes a byte of each running word, and notes whether any of its bits is in doubt. */
	DEVICE void decide(int number_in_subframe, const Window &window,
			   const Verdict *verdicts) const
	{
		uint32_t signs = 0;
		uint32_t margin = ~0u;
#pragma unroll
		for (unsigned i = 0; i < TURBO_WINDOW; i++) {
			Pair posterior = window.steps[i].input + verdicts[i].zero -
					 verdicts[i].one + both(0x8000);
			signs |= (~posterior.bits & 0x80008000) >> i;
			/* Unsigned, the sum is small only where the posterior is near 0. */
			margin = __viaddmin_u16x2(posterior.bits,
						  both(0x8000 + TURBO_CONVERGED - 1).bits, margin);
		}
		unsigned doubts = 0;
#pragma unroll
		for (unsigned half = 0; half < 2; half++) {
			size_t byte = (words.first + half) * (launch.code.k / 8) +
				      number * launch.windows + number_in_subframe;
			if (words.running() >> half & 1)
				launch.batch.information[byte] =
					(uint8_t)(signs >> (16 * half + 8));
			doubts |= ((uint16_t)(margin >> 16 * half) < 2 * TURBO_CONVERGED - 1)
				  << half;
		}
		if (doubts)
			atomicOr(&words.doubtful(), doubts);
	}

	DEVICE void sweep(Memory &memory, bool deciding) const
	{
		if (number)
			memory.alpha = Mapping::load(words.checkpoint(
				launch.windows - launch.training_windows, number - 1));
		bool last = number == launch.subframes - 1;
		Metrics beta = Mapping::load(last ? words.tail(encoder)
						  : words.checkpoint(launch.windows, number));
		uint4 ahead = places(windows - 1);
#pragma unroll 1
		for (int i = windows - 1; i >= 0; i--) {
			if (i + 1 == training_windows())
				memory.beta = beta;
			Window window = read(i, i - 1, ahead);
			/* The leader overwrites these cells, and shuffles order no memory. */
			Mapping::wait_for_team();
			Verdict verdicts[TURBO_WINDOW];
			beta = sweep_window(window, Mapping::load(words.checkpoint(i, number)),
					    beta, verdicts);
			if (deciding && Mapping::leads())
				decide(i, window, verdicts);
		}
	}
};

template <class Mapping>
__global__ void __launch_bounds__(TURBO_MAX_THREADS(Mapping::threads), 1)
	decode(const __grid_constant__ turbo_launch launch)
{
	using Work = Subframe<Mapping>;
	typename Work::Memory memory[TURBO_MAX_TURNS(Mapping::threads)][2];
	unsigned team = threadIdx.x / Mapping::threads;
	unsigned jobs = team < launch.teams ? launch.pairs * launch.subframes : 0;

	load_block(launch);
	__syncthreads();
	/* The interleaved half goes first, so that the decisions come out in order. */
#pragma unroll 1
	for (unsigned half = 0; half < 2 * launch.iterations; half++) {
		unsigned encoder = ~half & 1;
		unsigned iteration = half / 2 + 1;
		bool deciding = !encoder && (launch.early_stop || iteration == launch.iterations);
#pragma unroll 1
		for (unsigned job = team, turn = 0; job < jobs; job += launch.teams, turn++) {
			Work work(launch, encoder, job);
			if (iteration == 1)
				memory[turn][encoder] = { Mapping::state_zero_ahead_by(0),
							  Mapping::state_zero_ahead_by(0) };
			work.prepare_alpha(memory[turn][encoder].alpha);
			work.prepare_beta(memory[turn][encoder].beta);
		}
		__syncthreads();
#pragma unroll 1
		for (unsigned job = team, turn = 0; job < jobs; job += launch.teams, turn++)
			Work(launch, encoder, job).sweep(memory[turn][encoder], deciding);
		__syncthreads();
		if (deciding &&
		    !__syncthreads_or(threadIdx.x < launch.pairs &&
				      finish_iteration(Words(launch, threadIdx.x), iteration)))
			return;
	}
}

} // namespace turbo

#endif
