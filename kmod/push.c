// SPDX-License-Identifier: GPL-2.0

#include "push.h"

#include "admission.h"
#include "capture.h"

/* A thread can become real-time after it is bound. That matters once its ring is filling. */
void ell_push_call_worker(struct ell_thread *thread)
{
	WRITE_ONCE(thread->payer.standing, ell_payer_of_current(thread->loaded).standing);
	ell_worker_wake();
}

static bool keep_open(struct ell_thread *thread, const struct ell_call *call)
{
	struct ell_file *file = &thread->descriptors.named;
	struct ell_collected collected;

	return thread->checks_files && !call->plain && !call->sockaddr_len &&
	       ell_only_opened(ell_class(thread->classes, call->nr), call->argv, call->result) &&
	       ell_template_holds_open(thread->loaded->tpl, call->nr, file->text) &&
	       ell_attach_collected(&collected) &&
	       ell_capture_auxiliary(&thread->auxiliary, &collected) &&
	       ell_file_keep_open(file, &thread->auxiliary);
}

bool ell_push_file(struct ell_hooked *task, const struct ell_call *call,
		   struct ell_descriptor *descriptor)
{
	struct ell_thread *thread = task->thread;
	const struct ell_file *file = &thread->descriptors.named;
	struct ell_entry *entry;

	if (!ell_descriptor_name(&thread->descriptors, descriptor))
		return false;
	descriptor->opened = keep_open(thread, call);
	entry = ell_ring_reserve(&thread->ring, offsetof(struct ell_entry, event) +
						ALIGN(ell_file_size(file), 8));
	if (!entry)
		return false;
	entry->flags = ELL_ENTRY_FILE | (descriptor->swapped ? ELL_ENTRY_SWAPPED : 0);
	entry->place = ell_place(descriptor->number);
	memcpy(ell_entry_file(entry), file, ell_file_size(file));
	if (ell_ring_commit(&thread->ring, entry->size))
		ell_push_call_worker(thread);

	descriptor->told = true;
	if (!thread->checks_files)
		return true;
	task->flags |= descriptor->swapped ? ELL_SWAPPED : 0;
	descriptor->conditions = ell_template_conditions_for(thread->loaded->tpl, file->text);
	/* As it began, the file had no name to judge by. */
	if (thread->acted_on && ell_meets_condition(thread, call) > 0) {
		task->flags |= ELL_BOUNDARY;
		task->boundary = task->boundary ?: task->mono;
	}
	return true;
}

/* An ordinary thread with no template formats what is not harmless itself, and so pays for it. */
static bool gather(struct ell_thread *thread, const struct ell_call *call)
{
	struct ell_collected collected;

	if (call->nr < 0 || !(thread->loaded || rt_or_dl_task(current) ||
			      ELL_CAN_HOLD(0, call->plain, thread->classes, call->nr)))
		return false;
	return call->plain || (ell_attach_collected(&collected) &&
			       ell_capture_auxiliary(&thread->auxiliary, &collected));
}

/* Its descriptor is in no argument that audit keeps, but in a record. */
static void give_mapped_file(struct ell_hooked *task, const struct ell_call *call)
{
	struct ell_thread *thread = task->thread;
	struct ell_descriptor *descriptor;

	if (!thread->auxiliary.has_mmap || (thread->loaded && !thread->checks_files))
		return;
	rcu_read_lock();
	descriptor = ell_descriptor_check(&thread->descriptors, thread->auxiliary.mmap[0]);
	rcu_read_unlock();
	ell_push_give_file(task, call, descriptor);
}

bool ell_push_captured(struct ell_hooked *task, const struct ell_call *call, bool renewed,
		       int key)
{
	struct ell_thread *thread = task->thread;
	size_t identity = renewed ? sizeof(thread->renewed) : 0, auxiliary = 0;
	bool captured = key >= 0 && gather(thread, call);
	struct ell_entry *entry;

	if (captured && !call->plain) {
		auxiliary = ell_auxiliary_size(&thread->auxiliary);
		give_mapped_file(task, call);
	}
	/* The last quarter of a ring is for events that can be packed. */
	if (ell_ring_used(&thread->ring) + ell_entry_size(ELL_MAX_ADDRESS) + identity + auxiliary >
	    thread->ring.size / 4 * 3) {
		captured = false;
		auxiliary = 0;
	}

	entry = ell_push_begin(task, call, identity + auxiliary);
	if (entry) {
		entry->event.key = max(key, 0);
		entry->flags = (renewed ? ELL_ENTRY_RENEWED : 0) | (captured ? ELL_ENTRY_CAPTURED : 0) |
			       (auxiliary ? ELL_ENTRY_AUXILIARY : 0);
		/* A reader needs the order in which calls on descriptors returned, across threads. */
		entry->serial = captured ? ell_attach_serial() : 0;
		memcpy(ell_entry_identity(entry), &thread->renewed, identity);
		memcpy(ell_entry_auxiliary(entry), &thread->auxiliary, auxiliary);
	}
	ell_push_end(task, entry, thread->count == 1);
	return entry && captured;
}
