# SPDX-License-Identifier: GPL-2.0

O ?= ../build
CFLAGS ?= -O2

all: $(O)/stand-in $(O)/pwm-override

$(O)/%: workloads/%.c workloads/common.c workloads/common.h
	mkdir -p $(O)
	$(CC) -D_GNU_SOURCE -Wall -Wextra -pthread $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-o $@ $< workloads/common.c
