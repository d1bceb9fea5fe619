#include "tests/sim/weather.h"

#include "tests/sim/dice.h"
#include "tests/sim/hardware.h"
#include "tests/sim/trace.h"

void weather_forecast(struct site *site)
{
	site->stormy = dice_one_in(4);
	site->victims = 0;
	if (!site->stormy && !dice_one_in(4))
		site->victims = dice_bits(site->named, dice_between(1, site_parity(site)));
	TRACE("forecast: victims %x, storm %d", site->victims, site->stormy);
}

/* Most kinds of fault are off at any time, so that the others get far. */
static unsigned choose_rate(unsigned rarest)
{
	return dice_one_in(3) ? (unsigned)dice_scale(rarest) * 2 : 0;
}

static void choose_faults(struct site *site, unsigned index)
{
	struct drive_faults *faults = &site->machine.drives[index].faults;
	unsigned scale = site->stormy ? 4 : 1;
	faults->read_errors = choose_rate(64) * scale;
	faults->write_errors = choose_rate(64) * scale * 2;
	faults->flush_errors = choose_rate(32) * scale;
	faults->space_errors = choose_rate(64) * scale;
	faults->hangs = choose_rate(64) * scale * 8;
	if (site->stormy)
		return;
	faults->wrong_reads = choose_rate(32);
	faults->lost_writes = choose_rate(32);
	faults->misdirected_writes = choose_rate(32);
}

static void rot(struct site *site, unsigned index)
{
	TRACE("%s rots", drive_path(index));
	site->machine.spoiled |= DRIVE(index);
	for (uint64_t blocks = dice_scale(16); blocks; blocks--) {
		/* With none left it is a dead drive, which the operator would have to be told. */
		if (site_copies_of_label(site, index) == 1)
			return;
		volume_rot(site->machine.drives[index].volume);
		tallies.of[TALLY_SILENT_FAULTS]++;
	}
}

static unsigned exposed_drives(const struct site *site)
{
	return (site->stormy ? site->named : site->victims & site->named) & ~site->dead;
}

static void disturb(struct site *site, unsigned index)
{
	if (site->machine.away & DRIVE(index)) {
		TRACE("%s is back", drive_path(index));
		site->machine.away &= ~DRIVE(index);
	} else if (dice_one_in(site->stormy ? 6 : 4)) {
		machine_unplug(&site->machine, DRIVE(index));
		if (!site->stormy && site->chore.kind == CHORE_NONE && dice_one_in(3))
			site->dead |= DRIVE(index);
	} else if (!site->stormy && dice_one_in(3)) {
		rot(site, index);
	} else {
		choose_faults(site, index);
	}
}

static void disturb_memory(const struct site *site)
{
	if (site->stormy)
		hardware_fail_allocations(choose_rate(64) * 32);
}

/* Without the new lineage in sight, the drives that a forced replace left behind are a pool too. */
static bool may_boot_astray(const struct site *site)
{
	return site->stormy && site->may_have_forked;
}

bool weather_may_hide(const struct site *site, unsigned drives)
{
	return !(drives & ~exposed_drives(site)) && !may_boot_astray(site) &&
	       2 * count_bits(drives) < count_bits(site->named);
}

void weather_at_boot(struct session *session)
{
	struct site *site = session->site;
	if (session->plan.absent) {
		machine_unplug(&site->machine, session->plan.absent);
		return;
	}
	if (session->plan.calm) {
		site->machine.away &= site->dead | ~site->named;
		/* Or a scrub would trust a repair that a killed process left in the cache. */
		FOR_EACH_DRIVE (i, site->machine.spoiled)
			volume_rest(site->machine.drives[i].volume);
		return;
	}
	if (may_boot_astray(site)) {
		site->machine.away &= ~site->named;
		return;
	}
	FOR_EACH_DRIVE (i, exposed_drives(site)) {
		if (!dice_one_in(4))
			disturb(site, i);
	}
	disturb_memory(site);
}

static void run(struct os_task *task)
{
	struct session *session = CONTAINER_OF(task, struct weather, task)->session;
	struct site *site = session->site;
	uint64_t pace = 50 * MILLISECOND * dice_scale(64);
	bool quiet = session->plan.calm || session->plan.absent;
	for (unsigned left = quiet ? 0 : 12; left && !session->ending; left--) {
		os_sleep(dice_word() % pace);
		FOR_EACH_DRIVE (i, dice_bits(exposed_drives(site), 1))
			disturb(site, i);
		if (dice_one_in(3))
			hardware_plan_gpu_fault();
		if (dice_one_in(3))
			disturb_memory(site);
	}
}

struct os_thread *weather_start(struct weather *weather, struct session *session)
{
	*weather = (struct weather){ { run }, session };
	return os_thread_start("weather", &weather->task);
}

void weather_clear(struct site *site)
{
	machine_stop_faults(&site->machine);
	hardware_fail_allocations(0);
}
