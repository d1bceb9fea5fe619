#include "tools/cauchyfs/daemon.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tools/cauchyfs/channel.h"
#include "tools/cauchyfs/control.h"
#include "tools/cauchyfs/events.h"
#include "tools/cauchyfs/terminal.h"
#include "tools/cauchyfs/text.h"

#define READ_AHEAD_KIB "2048"
#define MOUNT_TABLE_ATTEMPTS 20

struct daemon {
	const struct daemon_config *config;
	struct event_sink *events;
	struct handler handler;
	struct mount_entry mount;
	struct control *control;
	int signals;
};

/* From here on, these only make the descriptor readable. */
static int catch_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	struct sigaction hang_up;
	if (sigaction(SIGHUP, NULL, &hang_up) || hang_up.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Only root may, and only after the kernel's greeting. The pool reads ahead by itself anyway. */
static void widen_read_ahead(dev_t device)
{
	g_autofree char *path =
		g_strdup_printf("/sys/class/bdi/%u:%u/read_ahead_kb", major(device), minor(device));
	g_file_set_contents_full(path, READ_AHEAD_KIB, -1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

static char **options_for_fuse(const struct mount_options *options, bool read_only)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	for (unsigned i = 0; options->for_fuse && i < options->for_fuse->len; i++)
		g_strv_builder_add(words, options->for_fuse->pdata[i]);
	g_strv_builder_add(words, read_only ? "ro" : "rw");
	if (options->no_atime)
		g_strv_builder_add(words, "noatime");
	if (options->sync)
		g_strv_builder_add(words, "sync");
	if (options->dirsync)
		g_strv_builder_add(words, "dirsync");
	return g_strv_builder_end(words);
}

static int mount_pool(struct daemon *daemon, struct why *why)
{
	const struct daemon_config *config = daemon->config;
	const struct mount_options *options = config->options;
	struct pool *pool = daemon->handler.pool;
	if (config->over_dead_mount) {
		int err = mount_table_detach(config->mountpoint,
					     (struct detach_flags){ .lazy = true }, why);
		if (err)
			return err;
	}
	if (options->no_atime)
		files_disable_atime(pool->files);

	struct log_status status;
	log_status(pool->log, &status);
	g_auto(GStrv) words = options_for_fuse(options, status.read_only);
	struct server_config server = { .mountpoint = config->mountpoint,
					.source = config->source,
					.options = (const char *const *)words,
					.durable_names = options->sync || options->dirsync };
	return server_mount(pool, &server, &daemon->handler.server, why);
}

/* Before Linux 5.8, a read of the table can skip an entry if another is unmounted meanwhile. */
static bool find_own_mount(struct daemon *daemon)
{
	for (int attempt = 0; attempt < MOUNT_TABLE_ATTEMPTS; attempt++) {
		if (mount_table_find(daemon->config->mountpoint, &daemon->mount))
			return true;
		os_sleep(10 * MILLISECOND);
	}
	return false;
}

/* The socket comes first, so that whoever has had an answer from the mount can find it. */
static int start_serving(struct daemon *daemon, struct why *why)
{
	const char *mountpoint = daemon->config->mountpoint;
	if (!find_own_mount(daemon))
		return why_fail(why, -ENOENT,
				"%s does not show in /proc/self/mountinfo. Is /proc mounted?",
				mountpoint);
	int listener = channel_listen(daemon->mount.device);
	if (listener < 0)
		return why_fail(why, listener, "%s: cannot make the control socket: %s", mountpoint,
				g_strerror(-listener));
	daemon->control = control_start(listener, &daemon->handler, daemon->mount.device);

	int err = server_start(daemon->handler.server);
	if (err)
		return why_fail(why, err, "%s: cannot talk to the kernel's FUSE driver: %s",
				mountpoint, g_strerror(-err));
	mount_table_register(&daemon->mount, daemon->config->options->needs_network);
	widen_read_ahead(daemon->mount.device);
	return 0;
}

static void announce(const struct daemon *daemon)
{
	struct log_status status;
	log_status(daemon->handler.pool->log, &status);
	g_autofree char *word = text_shell_word(daemon->config->mountpoint);
	if (status.missing)
		event_emit(daemon->events, EVENT_WARNING, "mounted-degraded",
			   "mounted %sdegraded, with %u disk%s missing. See: cauchyfs status %s",
			   status.read_only ? "read-only and " : "", status.missing,
			   plural(status.missing), word);
	else
		event_emit(daemon->events, EVENT_INFO, "mounted", "mounted %s, as %u+%u",
			   status.read_only ? "read-only" : "read-write", status.geometry.k,
			   status.geometry.m);
	events_flush(daemon->events);
}

static void await_end(const struct daemon *daemon)
{
	struct pollfd fds[] = { { .fd = daemon->signals, .events = POLLIN },
				{ .fd = server_ended_fd(daemon->handler.server),
				  .events = POLLIN } };
	TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), -1));
}

/* After an unmount, the mount point and even the device number may be someone else's. */
static void stop_serving(const struct daemon *daemon)
{
	const char *mountpoint = daemon->config->mountpoint;
	server_stop(daemon->handler.server);
	struct mount_entry now;
	struct why why;
	if (!mount_table_find(mountpoint, &now))
		mount_table_unregister(mountpoint);
	else if (now.device == daemon->mount.device &&
		 server_is_connected(daemon->handler.server) &&
		 mount_table_detach(mountpoint, (struct detach_flags){ .lazy = true }, &why))
		event_emit(daemon->events, EVENT_WARNING, "detach-failed", "%s", why.text);
	if (daemon->control)
		control_stop_listening(daemon->control);
	server_free(daemon->handler.server);
}

static bool shut_down(struct daemon *daemon)
{
	struct pool *pool = daemon->handler.pool;
	log_announce_closing(pool->log);
	if (daemon->control)
		control_drain(daemon->control);
	if (daemon->handler.server)
		stop_serving(daemon);

	struct why cause = { "" };
	txn_check_writable(pool->txn, &cause);
	int err = pool_close(pool);
	struct why why;
	if (err) {
		why_fail(&why, err,
			 "%s is unmounted, but its latest writes are NOT durable; all that was "
			 "synced is safe. The cause: %s",
			 daemon->config->mountpoint, *cause.text ? cause.text : g_strerror(-err));
		event_emit(daemon->events, EVENT_ERROR, "unmount-failed", "%s", why.text);
	} else if (daemon->control) {
		event_emit(daemon->events, EVENT_INFO, "unmounted", "unmounted cleanly");
	}
	if (daemon->control)
		control_finish(daemon->control, err ? why.text : NULL);
	return !err;
}

static int open_for_mount(struct daemon *daemon, struct why *why)
{
	const struct mount_options *options = daemon->config->options;
	struct pool_config config = options->pool;
	config.log.directories = daemon->config->directories;
	config.log.access = options->read_only ? LOG_READ_ONLY : LOG_WRITE_IF_POSSIBLE;
	config.log.events = daemon->events;
	config.background = true;
	return pool_open(&config, &daemon->handler.pool, why);
}

bool daemon_run(const struct daemon_config *config, void (*ready)(void))
{
	signal(SIGPIPE, SIG_IGN);
	struct daemon daemon = { .config = config,
				 .handler.mountpoint = config->mountpoint,
				 .signals = catch_signals() };
	daemon.events = events_open(&(struct events_config){
		.pool = config->mountpoint, .alert = config->options->alert, .to_syslog = true });

	struct why why;
	int err = open_for_mount(&daemon, &why);
	bool opened = !err;
	if (!err)
		err = mount_pool(&daemon, &why);
	if (!err)
		err = start_serving(&daemon, &why);
	if (err) {
		event_emit(daemon.events, EVENT_ERROR, "mount-failed", "%s", why.text);
	} else {
		announce(&daemon);
		ready();
		await_end(&daemon);
	}
	bool closed = opened && shut_down(&daemon);
	events_close(daemon.events);
	close(daemon.signals);
	return closed && !err;
}
