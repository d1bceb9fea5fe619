#include "tests/sim/client.h"

#include <errno.h>
#include <string.h>

#include "tests/sim/change.h"
#include "tests/sim/dice.h"
#include "tests/sim/observe.h"
#include "tests/sim/trace.h"

/* The promise is 5 s. The commit itself takes time too. */
#define TIME_TO_COMMIT (7 * SECOND)

static void change(struct client *client)
{
	struct history *history = client->session->history;
	struct version version = { .began = ++history->tick };
	const char *name;
	int result;
	do {
		client->tree = *history_latest(history, client->index);
		result = change_something(client, &name);
	} while (result == CHANGE_DOES_NOT_APPLY);
	if (result) {
		session_excuse(client->session, name, result);
		return;
	}
	version.tree = client->tree;
	version.ended = ++history->tick;
	g_array_append_val(history->versions[client->index], version);
	TRACE("client %u: %s, ticks %u to %u", client->index, name, version.began, version.ended);
	tallies.of[TALLY_OPERATIONS]++;
}

/* A pool that has gone back to its last cut shows older files, and takes no more changes. */
static bool may_have_reverted(const struct session *session)
{
	struct why why;
	return !session_must_work(session) && txn_check_writable(session->pool->txn, &why);
}

static bool holds(const struct node *node, size_t offset, struct bytes read)
{
	return offset + read.length <= node->content.length &&
	       !memcmp(node->content.data + offset, read.data, read.length);
}

static bool once_held(const struct client *client, uint64_t inode, size_t offset, struct bytes read)
{
	const GArray *versions = client->session->history->versions[client->index];
	for (unsigned i = 0; i < versions->len * SLOTS; i++) {
		const struct node *node =
			&g_array_index(versions, struct version, i / SLOTS).tree.slots[i % SLOTS];
		if (node->inode == inode && holds(node, offset, read))
			return true;
	}
	return false;
}

static void close_file(struct client *client)
{
	if (client->handle)
		files_release_handle(client->session->pool->files,
				     g_steal_pointer(&client->handle));
	client->open_inode = 0;
}

static void read_back(struct client *client)
{
	struct session *session = client->session;
	struct node node =
		history_latest(session->history, client->index)->slots[dice_below(SLOTS)];
	if (!S_ISREG(node.mode) || !node.content.length)
		return;
	if (node.inode != client->open_inode) {
		close_file(client);
		client->handle = files_open_handle(session->pool->files, node.inode);
		client->open_inode = node.inode;
	}
	size_t offset = dice_one_in(2) ? 0 : dice_below(node.content.length);
	size_t length = dice_between(1, node.content.length - offset);
	g_autofree uint8_t *data = g_malloc(length);
	int err = read_exactly(session->pool, node.inode, client->handle, offset, length, data);
	struct bytes read = { data, length };
	tallies.of[TALLY_OPERATIONS]++;
	if (err && !session->site->stormy && !may_have_reverted(session) &&
	    !(machine->troubled & session->site->named & ~session->site->victims))
		fail("a read fails with at most m disks at fault: %s", g_strerror(-err));
	if (!err && !holds(&node, offset, read) &&
	    !(may_have_reverted(session) && once_held(client, node.inode, offset, read)))
		fail("a read of inode %u at %zu gives wrong bytes", (unsigned)node.inode, offset);
}

static unsigned online_drives(struct log *log)
{
	unsigned online = 0;
	g_autoptr(GArray) members = log_members(log);
	for (unsigned i = 0; i < members->len; i++) {
		const struct member_info *member = &g_array_index(members, struct member_info, i);
		if (member->state == MEMBER_ONLINE)
			online |= DRIVE(drive_index(member->path));
	}
	return online;
}

struct claim {
	int can_lose;
	unsigned online;
	uint64_t layout;
};

static struct claim hear_claim(struct log *log)
{
	struct claim claim = { .layout = log_layout_version(log), .online = online_drives(log) };
	struct log_status status;
	log_status(log, &status);
	claim.can_lose = status.can_lose;
	return claim;
}

/* What the pool says before and after a sync must hold for a crash in between. */
static void sync_pool(struct client *client)
{
	struct session *session = client->session;
	struct claim before = hear_claim(session->pool->log);
	unsigned tick = session->history->tick;
	int err = txn_commit(session->pool->txn);
	if (err) {
		session_excuse(session, "sync", err);
		return;
	}
	TRACE("client %u: sync confirms tick %u", client->index, tick);
	tallies.of[TALLY_SYNCS]++;
	session->history->confirmed = MAX(session->history->confirmed, tick);

	struct crash *crash = session_crash(session);
	struct claim after = hear_claim(session->pool->log);
	if (after.layout == before.layout && before.can_lose > 0 && after.can_lose > 0) {
		crash->can_lose = MIN(before.can_lose, after.can_lose);
		/* A drive that has just left is needed until a commit confirms that. */
		crash->online = after.online | before.online;
	}
}

/* It changes no file, but has the pool let go of dead blobs before their deletion is committed. */
static void ask_for_room(struct client *client)
{
	struct statvfs room;
	int err = files_statfs(client->session->pool->files, &room);
	if (err)
		session_excuse(client->session, "statfs", err);
}

static void idle(struct client *client)
{
	struct session *session = client->session;
	unsigned tick = session->history->tick;
	os_sleep(TIME_TO_COMMIT);
	if (!session->site->stormy && !machine->troubled && !site_is_tight(session->site) &&
	    !session->plan.sluggish)
		session->history->confirmed = MAX(session->history->confirmed, tick);
}

static void run(struct os_task *task)
{
	struct client *client = CONTAINER_OF(task, struct client, task);
	unsigned sync_rate = 2 * dice_scale(16);
	uint64_t longest_pause = MILLISECOND * dice_scale(512);
	for (unsigned left = client->session->plan.operations; left; left--) {
		change(client);
		for (unsigned reads = dice_below(3); reads; reads--)
			read_back(client);
		if (dice_one_in(4))
			ask_for_room(client);
		if (dice_one_in(sync_rate))
			sync_pool(client);
		if (dice_one_in(200))
			idle(client);
		os_sleep(dice_scale(longest_pause));
	}
	close_file(client);
}

struct os_thread *client_start(struct client *client, struct session *session, unsigned index)
{
	*client = (struct client){ .task.run = run, .session = session, .index = index };
	return os_thread_start("client", &client->task);
}
