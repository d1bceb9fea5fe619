#include "tools/cauchyfs/handler.h"

#include <errno.h>

#include "fs/log/mend.h"
#include "tools/cauchyfs/paths.h"
#include "tools/cauchyfs/placement.h"
#include "tools/cauchyfs/report.h"
#include "tools/cauchyfs/text.h"

/* Keeps a mounted status under a second. It includes a look for disks that came or went. */
#define HEALTH_PATIENCE (700 * MILLISECOND)
#define SURVEY_PATIENCE (30 * SECOND)

static json_t *list_disks(const struct handler *handler)
{
	g_autoptr(GArray) members = log_members(handler->pool->log);
	json_t *disks = json_array();
	for (unsigned i = 0; i < members->len; i++) {
		const struct member_info *member = &g_array_index(members, struct member_info, i);
		if (member->state != MEMBER_MISSING)
			json_array_append_new(disks,
					      json_with_path(json_object(), "path", member->path));
	}
	return json_pack("{so}", "disks", disks);
}

static json_t *describe(const struct handler *handler, uint64_t patience)
{
	struct health health;
	heal_health(handler->pool->heal, patience, &health);
	json_t *status = report_status(handler, &health);
	health_clear(&health);
	return status;
}

static json_t *examine(const struct handler *handler)
{
	if (handler->server)
		return describe(handler, HEALTH_PATIENCE);
	log_survey(handler->pool->log, SURVEY_PATIENCE, NULL);
	return describe(handler, NEVER);
}

static json_t *sync_mount(const struct handler *handler, struct why *why)
{
	int err = handler->server ? server_sync(handler->server) : 0;
	if (!err)
		return json_object();
	struct why cause = { "" };
	txn_check_writable(handler->pool->txn, &cause);
	why_fail(why, err, "%s: the latest writes are NOT durable: %s", handler->mountpoint,
		 *cause.text ? cause.text : g_strerror(-err));
	return NULL;
}

static json_t *check(const struct handler *handler, const struct request *request,
		     struct job_control *control, struct why *why)
{
	if (request->kind == REQUEST_FSCK && handler->server) {
		why_fail(why, -EBUSY,
			 "the pool is mounted on %s. Unmount it first, or check its data in place "
			 "with `cauchyfs scrub`.",
			 handler->mountpoint);
		return NULL;
	}
	struct heal *heal = handler->pool->heal;
	struct check_report report;
	int err = request->kind == REQUEST_FSCK
			  ? heal_fsck(heal, request->repair, control, &report, why)
			  : heal_scrub(heal, control, &report, why);
	json_t *result = NULL;
	if (!err) {
		result = describe(handler, HEALTH_PATIENCE);
		report_add_check(result, &report);
	}
	check_report_clear(&report);
	return result;
}

static bool is_named_by(const struct member_info *member, char *const *disks)
{
	for (; *disks; disks++) {
		if (!strcmp(member->path, *disks) ||
		    g_str_has_prefix(disk_id_text(&member->id).text, *disks))
			return true;
	}
	return false;
}

/* The online disks that will stay, and then the new ones if `with_new`. */
static char **future_disks(const GArray *members, const struct request *request, bool with_new)
{
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
	for (unsigned i = 0; i < members->len; i++) {
		const struct member_info *member = &g_array_index(members, struct member_info, i);
		if (member->state == MEMBER_ONLINE && !member->leaving &&
		    !is_named_by(member, request->old_disks) &&
		    !is_named_by(member, request->new_paths))
			g_strv_builder_add(paths, member->path);
	}
	if (with_new)
		g_strv_builder_addv(paths, (const char **)request->new_paths);
	return g_strv_builder_end(paths);
}

/* The pool does not record --same-device, but it shows. */
static bool already_shares_devices(const GArray *members, const struct request *request)
{
	g_auto(GStrv) paths = future_disks(members, request, false);
	if (g_strv_length(paths) < 2) {
		g_strfreev(paths);
		paths = g_new0(char *, members->len + 1);
		for (unsigned i = 0; i < members->len; i++)
			paths[i] = g_strdup(g_array_index(members, struct member_info, i).path);
	}
	struct why unused;
	return placement_check_devices((const char *const *)paths, &unused);
}

static int check_new_disks(const struct handler *handler, const struct request *request,
			   struct why *why)
{
	g_autoptr(GArray) members = log_members(handler->pool->log);
	g_auto(GStrv) paths = future_disks(members, request, true);
	int err = placement_check_nesting((const char *const *)paths, handler->mountpoint, why);
	if (err || request->same_device || already_shares_devices(members, request))
		return err;
	return placement_check_devices((const char *const *)paths, why);
}

/* Lets a disk be named by another path than the one that the pool was opened with. */
static void respell(const struct handler *handler, char **disks)
{
	g_autoptr(GArray) members = log_members(handler->pool->log);
	for (; *disks; disks++) {
		g_autofree char *wanted = **disks == '/' ? path_resolved(*disks) : NULL;
		const char *spelling = NULL;
		for (unsigned i = 0; wanted && i < members->len; i++) {
			const char *path = g_array_index(members, struct member_info, i).path;
			g_autofree char *resolved = path_resolved(path);
			if (!strcmp(resolved, wanted) && (!spelling || !strcmp(path, *disks)))
				spelling = path;
		}
		if (spelling) {
			g_free(*disks);
			*disks = g_strdup(spelling);
		}
	}
}

static int replace(struct heal *heal, const struct request *request, struct job_control *control,
		   struct why *why)
{
	struct replacement pairs[LOG_MAX_DISKS];
	size_t count = g_strv_length(request->old_disks);
	for (size_t i = 0; i < count; i++)
		pairs[i] = (struct replacement){ request->old_disks[i], request->new_paths[i] };
	return heal_replace(heal, pairs, count, control, why);
}

static int take_new_disks(const struct handler *handler, const struct request *request,
			  struct job_control *control, struct why *why)
{
	const char *const *paths = (const char *const *)request->new_paths;
	struct heal *heal = handler->pool->heal;
	g_autoptr(GPtrArray) made = g_ptr_array_new_with_free_func(g_free);
	int err = check_new_disks(handler, request, why);
	if (!err)
		err = placement_make(paths, made, why);
	if (!err && request->kind == REQUEST_ADD)
		err = heal_add(heal, paths, g_strv_length(request->new_paths), control, why);
	else if (!err)
		err = replace(heal, request, control, why);
	if (err)
		placement_unmake(made);
	return err;
}

static int reshape(struct pool *pool, struct geometry wanted, struct job_control *control,
		   struct why *why)
{
	struct log_status status;
	log_status(pool->log, &status);
	struct geometry geometry = { wanted.k ? wanted.k : status.geometry.k,
				     wanted.m ? wanted.m : status.geometry.m };
	return heal_reshape(pool->heal, geometry, control, why);
}

static json_t *change(const struct handler *handler, struct request *request,
		      struct job_control *control, struct why *why)
{
	respell(handler, request->old_disks);
	respell(handler, request->new_paths);
	int err;
	if (request->kind == REQUEST_RESHAPE)
		err = reshape(handler->pool, request->geometry, control, why);
	else if (request->kind == REQUEST_REMOVE)
		err = heal_remove(handler->pool->heal, (const char *const *)request->old_disks,
				  g_strv_length(request->old_disks), control, why);
	else
		err = take_new_disks(handler, request, control, why);
	return err ? NULL : describe(handler, HEALTH_PATIENCE);
}

static json_t *dispatch(const struct handler *handler, struct request *request,
			struct job_control *control, struct why *why)
{
	switch (request->kind) {
	case REQUEST_DISKS:
		return list_disks(handler);
	case REQUEST_STATUS:
		return examine(handler);
	case REQUEST_SYNC:
	case REQUEST_UNMOUNT:
		return sync_mount(handler, why);
	case REQUEST_SCRUB:
	case REQUEST_FSCK:
		return check(handler, request, control, why);
	default:
		return change(handler, request, control, why);
	}
}

json_t *handler_run(const struct handler *handler, const json_t *message,
		    struct job_control *control, struct why *why)
{
	struct request request;
	json_t *result = NULL;
	if (!request_from_json(message, &request, why)) {
		control->rate = request.rate;
		result = dispatch(handler, &request, control, why);
	}
	request_clear(&request);
	return result;
}
