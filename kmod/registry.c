// SPDX-License-Identifier: GPL-2.0

#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/sched.h>

#include "../core/fit.h"
#include "../core/names.h"
#include "container.h"
#include "log.h"
#include "registry.h"
#include "settings.h"
#include "task.h"

LIST_HEAD(ell_registry);
u32 ell_registry_version;
static DEFINE_HASHTABLE(by_comm, 8);
/* A bit for how each name that ever had a template begins. Most threads need look no further. */
static DECLARE_BITMAP(beginnings, 1024);
static u32 last_id;

static unsigned int beginning_of(const char *comm)
{
	return comm[0] ? ((u8)comm[0] << 5 ^ (u8)comm[1]) % 1024 : 0;
}

/* The name is padded with zeros, as a task's own is not on every kernel. */
static u64 comm_key(const char *comm)
{
	return get_unaligned((const u64 *)comm) ^
	       get_unaligned((const u64 *)comm + 1);
}

static bool current_runs(const struct ell_template *tpl)
{
	char found[ELL_PATH_SIZE];

	BUILD_BUG_ON(sizeof(found) != ELL_EXE_SIZE);

	if (!ell_task_exe_path(found, sizeof(found)) || strcmp(found, tpl->exe))
		return false;
	/* In a user namespace, anyone can mount anything at a template's path. */
	if (ell_pattern_is_any(ell_template_container(tpl)))
		return current_user_ns() == &init_user_ns;
	ell_container_name(found);
	return ell_template_binds_in(tpl, found);
}

static noinline struct ell_loaded *look_up(u32 arch)
{
	struct ell_loaded *loaded;
	char comm[ELL_COMM_SIZE];

	/* A name torn by a rename matches nothing, or is caught by ell_identity_check(). */
	strscpy_pad(comm, current->comm, sizeof(comm));

	rcu_read_lock();
	hash_for_each_possible_rcu(by_comm, loaded, by_comm, comm_key(comm)) {
		const struct ell_template *tpl = loaded->tpl;

		if (!memcmp(tpl->comm, comm, sizeof(comm)) &&
		    ell_abi_arch(tpl->abi) == arch && current_runs(tpl) &&
		    refcount_inc_not_zero(&loaded->users))
			break;
	}
	rcu_read_unlock();
	return loaded;
}

struct ell_loaded *ell_registry_get(u32 arch)
{
	return test_bit(beginning_of(current->comm), beginnings) ? look_up(arch) : NULL;
}

void ell_registry_put(struct ell_loaded *loaded)
{
	refcount_dec(&loaded->users);
}

static void free_loaded(struct ell_loaded *loaded)
{
	ell_free(loaded->tpl);
	kfree(loaded);
}

static void free_loaded_rcu(struct rcu_head *rcu)
{
	free_loaded(container_of(rcu, struct ell_loaded, rcu));
}

static struct ell_loaded *find(struct list_head *list, const char *name)
{
	struct ell_loaded *loaded;

	list_for_each_entry(loaded, list, link)
		if (!loaded->retired && !strcmp(loaded->tpl->name, name))
			return loaded;
	return NULL;
}

static int unpack_one(const u8 *table, u32 size, struct list_head *batch)
{
	struct ell_loaded *loaded = kzalloc(sizeof(*loaded), GFP_KERNEL);
	u8 digest[SHA256_DIGEST_SIZE];
	int err;

	if (!loaded)
		return -ENOMEM;
	err = ell_template_unpack(table, size, &loaded->tpl);
	if (!err && find(batch, loaded->tpl->name))
		err = -EEXIST;
	if (err) {
		free_loaded(loaded);
		return err;
	}
	sha256(table, size, digest);
	memcpy(loaded->tpl->hash, digest, ELL_HASH_SIZE);
	refcount_set(&loaded->users, 1);
	list_add_tail(&loaded->link, batch);
	return 0;
}

static int unpack_all(const u8 *tables, size_t left, struct list_head *batch)
{
	if (!left || left > ELL_MAX_LOAD)
		return -EBADMSG;

	for (int count = 0; left; count++) {
		u32 size;
		int err;

		if (count == ELL_MAX_TEMPLATES)
			return -ENOSPC;
		if (left < sizeof(size))
			return -EBADMSG;
		size = get_unaligned((const u32 *)tables);
		tables += sizeof(size);
		left -= sizeof(size);
		if (size > left)
			return -EBADMSG;
		err = unpack_one(tables, size, batch);
		if (err)
			return err;
		tables += size;
		left -= size;
	}
	return 0;
}

/* A template replaces the one of its name. No thread may end up with two. */
static int check_batch(struct list_head *batch)
{
	u32 count = ell_registry_count();
	struct ell_loaded *new, *other;

	list_for_each_entry(new, batch, link) {
		count += !find(&ell_registry, new->tpl->name);
		list_for_each_entry(other, batch, link)
			if (other != new &&
			    ell_template_same_thread(new->tpl, other->tpl))
				return -EEXIST;
		list_for_each_entry(other, &ell_registry, link)
			if (!other->retired && !find(batch, other->tpl->name) &&
			    ell_template_same_thread(new->tpl, other->tpl))
				return -EEXIST;
	}
	return count > ELL_MAX_TEMPLATES ? -ENOSPC : 0;
}

static void log_change(const char *op, const struct ell_template *tpl)
{
	ell_log_change(true, "op=%s template=\"%s\" hash=\"%*phN\"", op, tpl->name,
		       ELL_HASH_SIZE, tpl->hash);
}

static void retire(struct ell_loaded *loaded)
{
	hash_del_rcu(&loaded->by_comm);
	loaded->retired = true;
	log_change("ellipsis-unload", loaded->tpl);
}

static void install(struct ell_loaded *new)
{
	struct ell_loaded *old = find(&ell_registry, new->tpl->name);

	/* Loading the same again leaves its threads bound. */
	if (old && old->tpl->table_size == new->tpl->table_size &&
	    !memcmp(old->tpl->table, new->tpl->table, new->tpl->table_size)) {
		log_change("ellipsis-load", old->tpl);
		ell_record_template(&ell_log, old->tpl);
		return;
	}

	new->id = ++last_id;
	list_move_tail(&new->link, &ell_registry);
	set_bit(beginning_of(new->tpl->comm), beginnings);
	hash_add_rcu(by_comm, &new->by_comm, comm_key(new->tpl->comm));
	if (old)
		retire(old);
	ell_registry_touch();
	log_change("ellipsis-load", new->tpl);
	if (new->tpl->version > 1)
		ell_log_note_names();
	ell_record_template(&ell_log, new->tpl);
}

int ell_registry_load(const u8 *tables, size_t size)
{
	struct ell_loaded *loaded, *next;
	LIST_HEAD(batch);
	int err;

	lockdep_assert_held(&ell_mutex);

	err = unpack_all(tables, size, &batch) ?: check_batch(&batch);
	if (!err)
		list_for_each_entry_safe(loaded, next, &batch, link)
			install(loaded);
	list_for_each_entry_safe(loaded, next, &batch, link)
		free_loaded(loaded);
	return err;
}

int ell_registry_unload(const char *name)
{
	struct ell_loaded *loaded;

	lockdep_assert_held(&ell_mutex);

	if (name && !find(&ell_registry, name))
		return -ENOENT;
	list_for_each_entry(loaded, &ell_registry, link)
		if (!loaded->retired && (!name || !strcmp(loaded->tpl->name, name)))
			retire(loaded);
	return 0;
}

u32 ell_registry_count(void)
{
	struct ell_loaded *loaded;
	u32 count = 0;

	list_for_each_entry(loaded, &ell_registry, link)
		count += !loaded->retired;
	return count;
}

u32 ell_registry_count_unused(void)
{
	struct ell_loaded *loaded;
	u32 count = 0;

	list_for_each_entry(loaded, &ell_registry, link)
		count += !loaded->retired && refcount_read(&loaded->users) == 1;
	return count;
}

bool ell_registry_has_thread(const char *comm)
{
	struct ell_loaded *loaded;

	list_for_each_entry(loaded, &ell_registry, link)
		if (!loaded->retired && !strcmp(loaded->tpl->comm, comm))
			return true;
	return false;
}

void ell_registry_touch(void)
{
	/* Pairs with the hook, which reads it before it looks for a template. */
	smp_store_release(&ell_registry_version, ell_registry_version + 1);
}

void ell_registry_reap(void)
{
	struct ell_loaded *loaded, *next;

	lockdep_assert_held(&ell_mutex);

	list_for_each_entry_safe(loaded, next, &ell_registry, link) {
		if (!loaded->retired || !refcount_dec_if_one(&loaded->users))
			continue;
		ell_record_repeat_template(&ell_log, loaded->tpl);
		list_del(&loaded->link);
		call_rcu(&loaded->rcu, free_loaded_rcu);
	}
}
