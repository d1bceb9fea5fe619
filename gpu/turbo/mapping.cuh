/*
 * The two ways to put a sub-frame's trellis on threads. Both give the kernel the same operations,
 * which advance `Steps` trellis steps at once: 1 for radix 2, and 2 for radix 4.
 *
 * A path is the shift register with the `Steps` bits that enter it, so it leaves the state
 * `path >> Steps` and enters the state `path & 7`.
 */
#ifndef GPU_TURBO_MAPPING_CUH
#define GPU_TURBO_MAPPING_CUH

#include "gpu/turbo/pair.cuh"

namespace turbo
{

/* The metric of state 0 after normalising. It leaves room for all others, and for alpha + beta. */
constexpr int origin = 8192;

struct Step {
	Pair input; /* the channel's LLR plus the other decoder's */
	Pair parity;
	Halves input_halves;
	Halves sum_halves; /* of input and parity */
};

/* The labels of a path's branches, two bits each, with the first in the lowest. */
template <unsigned Steps> DEVICE unsigned path_label(unsigned path)
{
	unsigned label = 0;
#pragma unroll
	for (unsigned i = 0; i < Steps; i++)
		label |= turbo_branch_label(path >> (Steps - 1 - i) & 15) << 2 * i;
	return label;
}

DEVICE unsigned input_label(unsigned step)
{
	return TURBO_LABEL_INPUT << 2 * step;
}

/* The LLR that bit `index` of a label stands for. */
DEVICE Pair labelled(const Step *steps, unsigned index)
{
	return index % 2 ? steps[index / 2].parity : steps[index / 2].input;
}

/* The metrics of the best paths on which an input bit is 0, and on which it is 1. */
struct Verdict {
	Pair zero;
	Pair one;
};

/* One thread holds all eight states. Every label is known when compiling, and costs nothing. */
template <unsigned Steps, cauchy_turbo_max_star Form> struct OneThread {
	static constexpr unsigned steps = Steps;
	static constexpr unsigned threads = 1;

	struct Metrics {
		Pair of[TURBO_STATES];
	};

	static DEVICE bool leads()
	{
		return true;
	}

	static DEVICE void wait_for_team()
	{
	}

	static DEVICE Metrics state_zero_ahead_by(int lead)
	{
		Metrics result;
#pragma unroll
		for (unsigned state = 0; state < TURBO_STATES; state++)
			result.of[state] = both(state ? origin - lead : origin);
		return result;
	}

	static DEVICE Metrics normalised(const Metrics &metrics)
	{
		Metrics result = { { both(origin) } };
		Pair offset = both(origin) - metrics.of[0];
#pragma unroll
		for (unsigned state = 1; state < TURBO_STATES; state++)
			result.of[state] = metrics.of[state] + offset;
		return result;
	}

	static DEVICE Metrics load(const uint32_t *checkpoint)
	{
		Metrics result = { { both(origin) } };
#pragma unroll
		for (unsigned state = 1; state < TURBO_STATES; state++)
			result.of[state].bits = checkpoint[state - 1];
		return result;
	}

	static DEVICE void store(uint32_t *checkpoint, const Metrics &normal)
	{
#pragma unroll
		for (unsigned state = 1; state < TURBO_STATES; state++)
			checkpoint[state - 1] = normal.of[state].bits;
	}

	/* Whether a sum can go straight into a maximum, and so is best done on halves. */
	static constexpr bool fuses = Form == CAUCHY_TURBO_MAX_ONLY;

	/* The compiler shares the sums of LLRs between the paths that have the same label. */
	static DEVICE Pair along(Pair metric, const Step *at, unsigned label)
	{
		/* Of two branches that meet, just one has the input in its label. */
		if (fuses && Steps == 1 && label & TURBO_LABEL_INPUT)
			return metric +
			       (label & TURBO_LABEL_PARITY ? at->sum_halves : at->input_halves);
		Pair sum = {};
#pragma unroll
		for (unsigned i = 0; i < 2 * Steps; i++)
			if (label >> i & 1)
				sum = label % (1u << i) ? sum + labelled(at, i) : labelled(at, i);
		return label ? metric + sum : metric;
	}

	template <bool Forward> static DEVICE Metrics advance(const Metrics &old, const Step *at)
	{
		Metrics result;
#pragma unroll
		for (unsigned state = 0; state < TURBO_STATES; state++) {
#pragma unroll
			for (unsigned i = 0; i < 1u << Steps; i++) {
				unsigned path = Forward ? i << 3 | state : state << Steps | i;
				Pair metric = along(old.of[Forward ? path >> Steps : path & 7], at,
						    path_label<Steps>(path));
				result.of[state] =
					i ? max_star<Form>(metric, result.of[state]) : metric;
			}
		}
		return result;
	}

	/* Paths with the same label compete before their common branch metric is added. */
	static DEVICE void judge(const Metrics &alpha, const Metrics &beta, const Step *at,
				 Verdict *verdicts)
	{
		Pair best[1u << 2 * Steps];
		unsigned seen = 0;
#pragma unroll
		for (unsigned path = 0; path < TURBO_STATES << Steps; path++) {
			unsigned label = path_label<Steps>(path);
			Pair from = alpha.of[path >> Steps];
			Pair to = beta.of[path & 7];
			if (seen >> label & 1)
				best[label] = max_star<Form>(
					fuses ? from + Halves{ to.bits } : from + to, best[label]);
			else
				best[label] = from + to;
			seen |= 1u << label;
		}
#pragma unroll
		for (unsigned i = 0; i < Steps; i++) {
			unsigned own = input_label(i);
			Verdict &verdict = verdicts[i] = { best[own], best[0] };
#pragma unroll
			for (unsigned rest = 1; rest < 1u << 2 * Steps; rest++) {
				if (rest & own)
					continue;
				verdict.zero = max_star<Form>(along(best[rest | own], at, rest),
							      verdict.zero);
				verdict.one =
					max_star<Form>(along(best[rest], at, rest), verdict.one);
			}
		}
	}
};

/*
 * `Threads` threads of a warp share a sub-frame and trade metrics by shuffles. Each holds one
 * state. With 8 of them, each takes all of its state's paths; with more, they split those.
 */
template <unsigned Steps, cauchy_turbo_max_star Form, unsigned Threads> struct ManyThreads {
	static constexpr unsigned steps = Steps;
	static constexpr unsigned threads = Threads;
	static constexpr unsigned paths_each = (TURBO_STATES << Steps) / Threads;

	using Metrics = Pair;

	static DEVICE unsigned lane()
	{
		return threadIdx.x % Threads;
	}

	static DEVICE unsigned state()
	{
		return threadIdx.x % TURBO_STATES;
	}

	static DEVICE bool leads()
	{
		return !lane();
	}

	/* Sub-frames that share a warp can differ in length, so each names only its own lanes. */
	static DEVICE unsigned team()
	{
		return ~0u >> (32 - Threads) << (threadIdx.x % 32 - lane());
	}

	static DEVICE void wait_for_team()
	{
		__syncwarp(team());
	}

	static DEVICE Pair from_lane(Pair metric, unsigned source)
	{
		return { __shfl_sync(team(), metric.bits, source, Threads) };
	}

	/* The max* over the lanes that are a multiple of `stride` away. */
	static DEVICE Pair gather(Pair metric, unsigned stride)
	{
#pragma unroll
		for (; stride < Threads; stride *= 2)
			metric = max_star<Form>(metric, from_lane(metric, lane() ^ stride));
		return metric;
	}

	static DEVICE Metrics state_zero_ahead_by(int lead)
	{
		return both(state() ? origin - lead : origin);
	}

	static DEVICE Metrics normalised(Metrics metric)
	{
		return metric - from_lane(metric, 0) + both(origin);
	}

	static DEVICE Metrics load(const uint32_t *checkpoint)
	{
		return { state() ? checkpoint[state() - 1] : both(origin).bits };
	}

	static DEVICE void store(uint32_t *checkpoint, Metrics normal)
	{
		if (lane() && lane() < TURBO_STATES)
			checkpoint[lane() - 1] = normal.bits;
	}

	static DEVICE Pair along(Pair metric, const Step *at, unsigned label)
	{
#pragma unroll
		for (unsigned i = 0; i < 2 * Steps; i++)
			metric = metric + Pair{ labelled(at, i).bits * (label >> i & 1) };
		return metric;
	}

	template <bool Forward> static DEVICE unsigned own_path(unsigned index)
	{
		unsigned choice = lane() / TURBO_STATES * paths_each + index;
		return Forward ? choice << 3 | state() : state() << Steps | choice;
	}

	template <bool Forward> static DEVICE Metrics advance(Metrics old, const Step *at)
	{
		Pair best = {};
#pragma unroll
		for (unsigned i = 0; i < paths_each; i++) {
			unsigned path = own_path<Forward>(i);
			Pair metric = along(from_lane(old, Forward ? path >> Steps : path & 7), at,
					    path_label<Steps>(path));
			best = i ? max_star<Form>(metric, best) : metric;
		}
		return gather(best, TURBO_STATES);
	}

	static DEVICE void judge(Metrics alpha, Metrics beta, const Step *at, Verdict *verdicts)
	{
		const Pair none = {};
#pragma unroll
		for (unsigned i = 0; i < paths_each; i++) {
			unsigned path = own_path<false>(i);
			unsigned label = path_label<Steps>(path);
			Pair metric = along(alpha + from_lane(beta, path & 7), at, label);
#pragma unroll
			for (unsigned step = 0; step < Steps; step++) {
				bool is_zero = label & input_label(step);
				Pair zero = is_zero ? metric : none;
				Pair one = is_zero ? none : metric;
				Verdict &verdict = verdicts[step];
				verdict.zero = i ? max_star<Form>(zero, verdict.zero) : zero;
				verdict.one = i ? max_star<Form>(one, verdict.one) : one;
			}
		}
#pragma unroll
		for (unsigned step = 0; step < Steps; step++)
			verdicts[step] = { gather(verdicts[step].zero, 1) - at[step].input,
					   gather(verdicts[step].one, 1) };
	}
};

} // namespace turbo

#endif
