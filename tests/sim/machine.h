/*
 * A computer's drives, which fs/disk/device.h reaches as the directories /d0, /d1 and so on. Sets
 * of drives are bit masks.
 */
#ifndef TESTS_SIM_MACHINE_H
#define TESTS_SIM_MACHINE_H

#include "tests/sim/volume.h"

#define MAX_DRIVES 24
#define DRIVE(index) (1U << (index))
#define FOR_EACH_DRIVE(n, mask)                                           \
	for (unsigned n##_left = (mask), (n) = 0;                         \
	     n##_left && ((n) = (unsigned)__builtin_ctz(n##_left), true); \
	     n##_left &= n##_left - 1)

/* Each is "one call in so many", or 0 for never. */
struct drive_faults {
	unsigned read_errors;
	unsigned write_errors; /* of any call that changes something; part of it may happen */
	unsigned flush_errors;
	unsigned space_errors;
	unsigned hangs;
	/* The silent ones. */
	unsigned wrong_reads;
	unsigned lost_writes;
	unsigned misdirected_writes;
};

struct drive {
	struct volume *volume;
	uint64_t latency; /* at most, for a call */
	struct drive_faults faults;
	uint64_t hung_until;
	unsigned plugged; /* how often: descriptors from an earlier time fail */
};

struct machine {
	struct drive drives[MAX_DRIVES];
	unsigned count;
	unsigned away;
	unsigned troubled; /* have shown an error, hung or been away */
	unsigned spoiled;  /* have lied */
	bool read_only;    /* any change fails the simulation */
	uint64_t transfers;
	/* Optional. Runs just after each change to a volume, before the call returns. */
	struct os_task *on_change;
};

/* The one that device calls reach. Change it only while no descriptor is open. */
extern struct machine *machine;

const char *drive_path(unsigned index);
/* MAX_DRIVES if there is none. */
unsigned drive_index(const char *path);

/* Returns its index. */
unsigned machine_add_drive(struct machine *target, uint64_t capacity_blocks);
/* The copy has the same contents and past, and no fault to come. */
void machine_copy(struct machine *copy, const struct machine *original);
void machine_clear(struct machine *target);
void machine_cut_power(struct machine *target);
void machine_unplug(struct machine *target, unsigned drives);
void machine_stop_faults(struct machine *target);

/* Fails the simulation if a descriptor is open. */
void device_check_closed(void);

#endif
