# SPDX-License-Identifier: GPL-2.0

COMMON := ../../ardupilot-harness/workloads/common.c

all: $(O)/loop $(O)/cpu-time

$(O)/%: %.c $(COMMON)
	$(CC) -D_GNU_SOURCE -O2 -Wall -Wextra -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^
