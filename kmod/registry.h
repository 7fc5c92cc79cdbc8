/* SPDX-License-Identifier: GPL-2.0 */
/* The templates that are loaded. */
#ifndef ELLIPSIS_KMOD_REGISTRY_H
#define ELLIPSIS_KMOD_REGISTRY_H

#include <linux/list.h>
#include <linux/refcount.h>

#include "../core/template.h"

struct ell_loaded {
	struct ell_template *tpl;
	u32 id;
	/* One for each bound thread, and the registry's, which goes last. */
	refcount_t users;
	bool retired;			/* set under ell_mutex, and never cleared */
	struct list_head link;		/* ell_registry, under ell_mutex */
	struct hlist_node by_comm;	/* under RCU */
	struct rcu_head rcu;
};

/* In order of id. It includes retired templates that still have users. */
extern struct list_head ell_registry;
/* It changes whenever a thread that has found no template might find one now. */
extern u32 ell_registry_version;

/* From the hooks: the current thread's template, or NULL. */
struct ell_loaded *ell_registry_get(u32 arch);
void ell_registry_put(struct ell_loaded *loaded);

/* The rest run under ell_mutex. */
int ell_registry_load(const u8 *tables, size_t size);
/* NULL unloads every template. */
int ell_registry_unload(const char *name);
u32 ell_registry_count(void);
u32 ell_registry_count_unused(void);
/* Whether a template is for a thread of this name. */
bool ell_registry_has_thread(const char *comm);
void ell_registry_touch(void);
/* Free the retired templates that have no users left. */
void ell_registry_reap(void);

#endif
