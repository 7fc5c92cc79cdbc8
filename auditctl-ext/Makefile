# SPDX-License-Identifier: GPL-2.0

O ?= ../build
CFLAGS ?= -O2
CORE := abi codec/bytes compiler/lex compiler/link compiler/parse compiler/remedy syscalls template text
CORE += compiler/options fit names
HEADERS := $(wildcard *.h ../core/*.h ../core/*/*.h ../core/*.def)
PROGRAMS := $(O)/auditctl $(O)/ellipsis-motors $(O)/ellipsis-rules $(O)/ellipsis-sync

all: $(PROGRAMS)

$(O)/auditctl: $(filter-out ellipsis-%,$(wildcard *.c)) $(CORE:%=../core/%.c)
$(O)/ellipsis-motors: ellipsis-motors.c kthreads.c
$(O)/ellipsis-rules: ellipsis-rules.c auditd_conf.c kernel.c listing.c stock.c util.c ../core/syscalls.c
$(O)/ellipsis-sync: ellipsis-sync.c auditd_conf.c

$(PROGRAMS): $(HEADERS)
	mkdir -p $(O)
	$(CC) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Wall -Wextra $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $(filter %.c,$^)
